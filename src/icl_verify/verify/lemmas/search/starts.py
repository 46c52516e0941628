"""Where the ascent starts: at random, at simple shapes, and at the best points of another size."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Generator, Tensor

from icl_verify.verify.lemmas.search.chart import Block, Chart


class Points(NamedTuple):
    free: Tensor  # (batch, count)
    wide: Tensor  # (1, batch)

    def chosen(self, which: Tensor | slice) -> "Points":
        return Points(self.free[which], self.wide[:, which])


class Memory(NamedTuple):
    """The best points of a size that has been searched."""

    blocks: dict[tuple[str, str], Block]
    points: Points


def joined(several: Sequence[Points]) -> Points:
    return Points(torch.cat([x.free for x in several]), torch.cat([x.wide for x in several], 1))


def normal(random: Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=random, dtype=torch.float64)


def fresh(
    chart: Chart, batch: int, random: Generator, reach: float, *, is_plain: bool = False
) -> Points:
    """Half are plain noise. In the others each object is flat, or a power law, or spiky."""
    free = normal(random, batch, chart.count)
    for (_, role), block in chart.blocks.items():
        own = free[:, block.columns].view(batch, *block.shape)
        if role in ("gain", "scales"):
            own *= 0 if is_plain else 0.5
        elif is_plain:
            continue
        elif block.shape and own.numel() and batch > 1:
            shapes = torch.randint(4, (batch // 2,), generator=random).view(
                -1, *[1] * len(block.shape)
            )
            own[: batch // 2] = _shaped(own[: batch // 2], shapes, random)
        elif own.numel():
            own[::8] *= reach / 3
    return Points(free, torch.rand(1, batch, generator=random) < (0 if is_plain else 0.4))


def _shaped(noise: Tensor, shapes: Tensor, random: Generator) -> Tensor:
    ones = [1] * (noise.ndim - 2)
    level, slope = normal(random, 2, len(noise), 1, *ones)
    place = torch.arange(1, noise.shape[1] + 1).view(-1, *ones)
    flat = level + 0.1 * noise
    power_law = (level + 0.02 * noise) * place ** (-slope.abs() / 2)
    is_spike = torch.rand(noise.shape, generator=random) < 2 / noise[0].numel()
    spiky = torch.where(is_spike, 2 * noise, 0.05 * noise)
    ramp = level + slope * (place.log() - place.log().mean()) / 2 + 0.02 * noise
    return torch.stack([flat, power_law, spiky, ramp]).gather(0, shapes.expand_as(noise)[None])[0]


def corners(chart: Chart, count: int, random: Generator) -> Points:
    """Zeros, ones, ties and the closed ends of intervals."""
    values = torch.tensor([0, 1, -1, 2, 0, 1], dtype=torch.float64)
    free = values[torch.randint(len(values), (count, chart.count), generator=random)]
    main = [block for (_, role), block in chart.blocks.items() if role in ("entries", "sizes")]
    levels = [(x,) * len(main) for x in (1, 0, -1)] + [
        *itertools.islice(itertools.product((1, 0), repeat=len(main)), count // 3)
    ]
    for row, own in zip(free, levels, strict=False):
        for block, level in zip(main, own, strict=True):
            row[block.columns] = level
    for (_, role), block in chart.blocks.items():
        free[:, block.columns] *= role not in ("gain", "scales")
    return Points(free, torch.zeros(1, count, dtype=torch.bool))


def far_out(chart: Chart, random: Generator, reach: float) -> Points:
    """A few points whose numbers are very large, or very small."""
    levels = torch.tensor([0.3, 0.6, 1, -0.3, -0.6, 0.6], dtype=torch.float64)[:, None] * reach
    free = levels.repeat(1, chart.count)
    free[-1] *= normal(random, chart.count).sign()
    return Points(free, torch.ones(1, len(free), dtype=torch.bool))


def carried(memory: Memory, chart: Chart, random: Generator, ways: Sequence[str]) -> Points:
    """Each point is stretched to the new size, or repeated, or padded with zeros or its last."""
    old, several = memory.points, []
    for way in ways:
        free = 0.01 * normal(random, len(old.free), chart.count)
        for key in chart.blocks.keys() & memory.blocks.keys():
            before, after = memory.blocks[key], chart.blocks[key]
            values = old.free[:, before.columns].view(len(free), *before.shape)
            for axis, (length, wanted) in enumerate(zip(before.shape, after.shape, strict=True), 1):
                values = _resized(values, axis, length, wanted, way)
            free[:, after.columns] += values.reshape(len(free), -1)
        several.append(Points(free, old.wide))
    return joined(several)


def _resized(values: Tensor, axis: int, length: int, wanted: int, way: str) -> Tensor:
    steps = torch.arange(wanted)
    padded = torch.cat([values, values.sum(axis, keepdim=True) * 0], axis)
    if way == "zeros" or not length:
        return padded.index_select(axis, steps.clamp_max(length))
    places = {"stretched": steps * length // max(wanted, 1), "repeated": steps % length}
    return values.index_select(axis, places.get(way, steps.clamp_max(length - 1)))
