"""Users' real votes, and the report on them. Read `interface` first.

`reading/` turns files into votes, `crowds/` assesses a table of them, and `ensembles/` certifies
the members of an ensemble.
"""
