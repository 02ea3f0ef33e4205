"""The claims, one module for each part of a source. Numbers refer to Berend and Kontorovich."""

# In the order in which they are reported. They are imported on first use.
MODULES = (
    "naive_bayes",
    "potential_bounds",
    "asymptotics",
    "divergences",
    "appendix",
    "linear_rule",
)
