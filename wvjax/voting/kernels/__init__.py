"""Exact errors of known experts, each kernel for its own sizes.

Read `enumeration` first: it is the definition that the others must agree with.
"""
