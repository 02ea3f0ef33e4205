"""From a claim to the formulas that the checker proves. Read `goals` first."""
