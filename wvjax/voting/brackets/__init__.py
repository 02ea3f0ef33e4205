"""Two-sided bounds on the errors of committees too large to enumerate. Read `interval` first."""
