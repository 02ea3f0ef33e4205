"""Drawing. Nothing here computes a result."""
