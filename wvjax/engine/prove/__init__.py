"""Proofs with no tolerance, of closed forms in one or two variables. Read `proving` first.

`reading/` turns a claim into formulas, `search/` finds a certificate, and `checker/` replays it.
Only the first and the last are trusted.
"""
