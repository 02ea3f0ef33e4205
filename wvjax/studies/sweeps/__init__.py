"""Sweeps of our own quantities: their names, committee families, and TOML specifications."""
