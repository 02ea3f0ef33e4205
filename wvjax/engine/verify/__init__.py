"""Look for a violation of a claim, by scanning and attacking. Read `verification` first."""
