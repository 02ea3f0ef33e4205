"""Find a certificate. Samples choose each step, and the checker's own rules say what it proves.

Nothing here is trusted: a mistake can only lose a proof. Read `attempts` first.
"""
