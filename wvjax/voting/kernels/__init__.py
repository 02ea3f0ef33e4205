"""Exact errors of known experts, by a kernel for each size of committee and of batch.

Read `enumeration` first: it is the definition that the others must agree with. Then read `choice`,
which says when each of them is used:

    plain           little work, and accelerators: one sum over all pairs of half-outcomes
    quarter_cube    batches of small committees: the same sum, unrolled
    merging         any size on a CPU: a sweep along two halves, sorted by merging
    leads           large batches on a CPU: a pass over both halves, which `bitonic` sorts
    sorted_halves   gradients, errors that underflow, and large committees on accelerators

`logarithms` gives the logarithm of any of them derivatives that stay in range.
"""
