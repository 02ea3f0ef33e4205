"""Checks claims about pure JAX functions. It knows nothing about voting.

Read `claims/` first, and then the folder of a verb: `verify/`, `search/` or `certify/`. The verbs
rest on two interpreters, `balls/` and `intervals/`, which share `jaxprs/`.
"""
