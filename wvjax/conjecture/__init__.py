"""The conjecture, now a theorem, that the weights p − ½ lose less than 1/16 to the optimal ones.

Read `gap_proof` first: it proves this for every n. `proof_checker` and `proof_constants` are all
the code that the proof trusts, `proof_search` finds its certificate, and `proof_slices` cuts that
for a picture.

`gap_search` hunts for the largest gap. `gap_certifier` bounds the gap for one n by any constant,
with `gap_bound`, and `gap_checker` replays that.
"""
