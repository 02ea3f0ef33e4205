"""The trusted part of `prove`: it replays a certificate, and says what the certificate proves.

This folder needs python-flint and nothing else. Copy it anywhere, and run
``python -m checker FILE…`` beside it. Read `certificate` first, and then in this order: `cover`,
`formulas`, `signs`, `rules`, `calculus`, `algebra`, `balls` and `display`.
"""
