"""Learn whom to trust, and how to combine their votes. Read `assessing` first.

`rules` and `semi_supervised` fit rules. `validation`, `thinning` and `selection` measure them.
`fitted` applies one to new votes, and `rule_files` stores it.
"""
