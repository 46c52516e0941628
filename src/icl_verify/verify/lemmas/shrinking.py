"""From a breach to the smallest size that has one, and to the worst ratio at larger sizes."""

from icl_verify.verify.lemmas.certify.points import Breach
from icl_verify.verify.lemmas.hunt import Hunt
from icl_verify.verify.lemmas.search.climber import key
from icl_verify.verify.lemmas.search.ladder import Sizes

_SHRINKING, _BEYOND = 3.0, 0.8  # of effort


def shrunk(hunt: Hunt, breach: Breach) -> Breach:
    """At the least sizes that are found, and in short numbers."""
    return hunt.simplified(_at_the_least_sizes(hunt, breach))


def _at_the_least_sizes(hunt: Hunt, breach: Breach) -> Breach:
    """Halves the way to the largest size that held, in each size in turn."""
    until, sizes = hunt.effort.spent + _SHRINKING * hunt.effort.scale, dict(breach.point.sizes)
    has_objects = bool(hunt.lemma.unknowns)
    # Halving would step over an earlier breach at the odd sizes.
    earlier = [x for x in hunt.ladder.odd if x != sizes and all(x[n] <= sizes[n] for n in x)]
    for own in earlier if any(size % 2 and size > 16 for size in sizes.values()) else ():
        slope = hunt.slope(own) if hunt.effort.spent < until else None
        if slope and (smaller := hunt.search(slope, rounds=1)):
            breach, sizes = smaller, dict(own)
            break
    for name in sizes:
        low = _largest_that_held(hunt, sizes, name)
        while sizes[name] - low > max(1, sizes[name] // 50 * has_objects):
            if has_objects and hunt.effort.spent > until:
                return breach
            middle = (low + sizes[name]) // 2
            slope, breaks = hunt.slope(sizes | {name: middle}), False
            if slope and has_objects:
                smaller = hunt.search(slope)
                breach, breaks = smaller or breach, bool(smaller)
            elif slope:  # floats alone will do, until the end
                hunt.record(slope, [look := slope.look(hunt.started(slope))])
                breaks = bool(look.survey.is_breach.any())
            low, sizes[name] = (low, middle) if breaks else (middle, sizes[name])
    slope = hunt.slope(sizes) if sizes != breach.point.sizes else None
    return (slope and hunt.search(slope)) or breach


def _largest_that_held(hunt: Hunt, sizes: Sizes, name: str) -> int:
    below = (
        visit.sizes[name]
        for visit in hunt.visits.values()
        if visit.sizes[name] < sizes[name] and {**visit.sizes, name: sizes[name]} == sizes
    )
    return max([min(hunt.lemma.sizes[name] or 0, sizes[name]) - 1, *below])


def worst_beyond(hunt: Hunt, sizes: Sizes, enough: float) -> list[tuple[Sizes, float]]:
    """The worst ratio at a size that breaks, and at two larger ones, until it passes `enough`."""
    found: list[tuple[Sizes, float]] = []
    until = hunt.effort.spent + _BEYOND * hunt.effort.scale
    for factor in (1, 2, 4) if sizes else (1,):
        larger = {name: size * factor for name, size in sizes.items()}
        slope = hunt.slope(larger) if hunt.effort.spent < until else None
        if slope is None or (found and slope.step_cost > 0.01):
            break
        known = hunt.visits.get(key(larger))
        points = slope.starts(hunt.reach, [known.memory]) if known else hunt.started(slope)
        is_narrow = bool(found) and found[-1][1] < 1.005  # near a tie, an ascent is slow
        looks = list(slope.ascend(points, 1 + is_narrow, hunt.reach))
        found.append((larger, hunt.record(slope, looks).ratio))
        if found[-1][1] > enough:
            break
    return found
