"""Evaluates a function over a grid of named axes, chunk by chunk, into memory or a Zarr store.

It knows nothing about voting. Read `running` first.
"""
