"""Votes whose weights come from track records: k right answers out of m. Read `errors` first."""
