"""Learn whom to trust, and how to combine their votes. Read `assessing` first."""
