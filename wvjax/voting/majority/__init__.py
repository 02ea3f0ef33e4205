"""The error of a simple majority. Read `errors` first, which chooses among the other three."""
