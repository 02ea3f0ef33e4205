"""Enclose a claim over a batch of boxes: intervals, sharpened by first-order Taylor forms."""
