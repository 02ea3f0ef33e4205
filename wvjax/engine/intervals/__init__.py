"""Enclose a claim over a batch of boxes: intervals, sharpened by first-order Taylor forms.

Read `interpreter` first, which turns a jaxpr into the `graph` that `evaluation` runs.
"""
