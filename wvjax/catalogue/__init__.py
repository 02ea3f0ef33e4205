"""The claims, one module for each part of a source. Numbers refer to Berend and Kontorovich.

Read `appendix` first, as a short example. `registry` finds a claim by its name.
"""

KNOWN_COMPETENCES = (
    "naive_bayes",
    "potential_bounds",
    "asymptotics",
    "divergences",
    "appendix",
    "linear_rule",
)

# In the order in which they are reported. They are imported on first use.
MODULES = (
    *KNOWN_COMPETENCES,
    "gap_lemmas",
    "unequal_classes",
    "large_committees",
    "frequentist",
    "adaptive_agent",
    "bayesian",
    "dependent_voters",
    "pac_bayes",
)
