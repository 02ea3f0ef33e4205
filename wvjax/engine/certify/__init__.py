"""Prove a claim to a tolerance, by covering its domain with boxes. Read `certification` first."""
