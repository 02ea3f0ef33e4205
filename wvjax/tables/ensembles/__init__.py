"""The PAC-Bayes certificates of a saved ensemble. Read `assessing` first."""
