"""Sweeps of our own quantities: their names, committee families, and TOML specifications.

Read `interface` first. The machinery is in `core/`.
"""
