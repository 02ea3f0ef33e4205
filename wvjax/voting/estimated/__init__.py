"""Votes whose weights are estimated from track records: k right answers out of m."""
