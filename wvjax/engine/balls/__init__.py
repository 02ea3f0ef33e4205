"""Ball arithmetic over a jaxpr, so that a claim is written once and confirmed rigorously.

Read `interpreter` first. `judge` uses it to tell a real violation from rounding.
"""
