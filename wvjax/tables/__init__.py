"""Readers for users' vote files, and the report on them."""
