"""The claims, one module for each part of a source. Numbers refer to Berend and Kontorovich.

Read `appendix` first, as a short example. `registry` finds a claim by its name.
"""

# Each source's modules with their titles, in the order in which they are reported.
SOURCES = {
    "Berend and Kontorovich (2015)": {
        "naive_bayes": "The optimal rule",
        "potential_bounds": "Theorem 1, and the steps of its proof",
        "large_committees": "Theorem 1 on large committees",
        "asymptotics": "Limits, and the tightness of Theorem 1",
        "divergences": "The potential as a divergence",
        "frequentist": "Estimated competences: frequentist rules",
        "bayesian": "Estimated competences: the Bayes rule",
        "linear_rule": "The weights p − ½",
        "appendix": "The Kearns-Saul inequality",
    },
    "Wu et al. (2021)": {
        "dependent_voters": "Oracle bounds for dependent voters",
        "pac_bayes": "PAC-Bayes inequalities",
    },
    "New results": {
        "gap_lemmas": "The lemmas of the gap theorem",
        "adaptive_agent": "The adaptive agent with Bayes weights",
        "unequal_classes": "Bounds for unequal classes",
    },
}

# They are imported on first use.
MODULES = tuple(module for sections in SOURCES.values() for module in sections)
