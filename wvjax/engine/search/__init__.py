"""Find where a function is largest. Read `searching` first."""
