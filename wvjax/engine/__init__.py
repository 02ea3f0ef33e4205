"""Scans, attacks and confirms claims about pure JAX functions. It knows nothing about voting."""
