"""Ball arithmetic over a jaxpr, so that a claim is written once and confirmed rigorously."""
