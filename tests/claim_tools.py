"""Proving that a check can fail."""

import dataclasses

import jax.numpy as jnp

from wvjax import AtMost


def tightened(claim, part=None, **domains):
    """The claim, or one part of it, with its right side lowered by 1%, on narrower `domains`."""

    def tighten(function):
        def tighter(**point):
            statement = function(**point)
            if isinstance(statement, dict):
                statement = statement[part]
            if isinstance(statement, tuple):
                statement = AtMost(*statement)
            rhs = statement.rhs * (1 - jnp.sign(statement.rhs) / 100)
            return AtMost(statement.lhs, rhs, given=statement.given)

        return tighter

    return dataclasses.replace(
        claim,
        function=tighten(claim.function),
        smooth=claim.smooth and tighten(claim.smooth),
        domains={**claim.domains, **domains},
        points=min(claim.points, 2**12),
    )
