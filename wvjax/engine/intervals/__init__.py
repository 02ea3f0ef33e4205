"""Enclose a claim over a batch of boxes: intervals, sharpened by first-order Taylor forms.

Read `interpreter` first, which turns a jaxpr into the `graph` that `evaluation` runs. Between the
two, `assumptions` and `sharpening` rewrite the graph, guided by the exact `facts` of each node.
"""
