"""Which values of n and m share compiled code: padding is chosen where it beats compiling."""

import math
from collections.abc import Callable, Mapping

from wvjax.sweeps.quantities import Variant

# About the time of one compilation.
_COMPILE_SECONDS = 2.0
# So small a slowdown is accepted however long the sweep.
_SLOWDOWN = 1.3


def share_variants(
    points: Mapping[Variant, int], seconds: Callable[[Variant], float], *, in_pairs: bool
) -> dict[Variant, Variant]:
    """For each variant with so many points, the one that will evaluate them.

    That is always one of the given variants, so padding never passes a kernel's limit.
    """
    cost = {variant: seconds(variant) for variant in points}
    wasted: dict[Variant, float] = {}
    chosen = {}
    for variant in sorted(points, reverse=True):
        hosts = [host for host in wasted if _holds(host, variant, in_pairs)]
        host = min(hosts, key=cost.__getitem__, default=variant)
        # A host that is past the limit will be refused, and the whole sweep with it.
        extra = points[variant] * (cost[host] - cost[variant]) if cost[host] < math.inf else 0
        if cost[host] <= _SLOWDOWN * cost[variant]:
            extra = 0
        elif wasted[host] + extra > _COMPILE_SECONDS:
            host, extra = variant, 0
        chosen[variant] = host
        wasted[host] = wasted.get(host, 0) + extra
    return chosen


def _holds(host: Variant, guest: Variant, in_pairs: bool) -> bool:
    spare = host.experts - guest.experts
    fits = spare >= 0 and host.trials >= guest.trials and not (in_pairs and spare % 2)
    return fits and (host.rule, host.ties) == (guest.rule, guest.ties)
