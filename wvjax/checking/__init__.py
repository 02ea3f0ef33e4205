"""The public verbs, which take claims or the catalogue's names. Read `verifying` first."""
