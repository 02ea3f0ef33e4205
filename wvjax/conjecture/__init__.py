"""The conjecture that the weights p − ½ lose at most 1/16 to the optimal ones.

Read `gap_search` first. `gap_certifier` bounds the gap for one n, and `gap_checker` replays that.
"""
