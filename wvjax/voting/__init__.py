"""Weight rules, decisions, and the error of a vote. Read `errors` first."""
