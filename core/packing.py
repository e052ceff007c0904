"""Derives the core's integers from a model, and lays them out for a vector width (see native/bank.h)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wideep.core import _native
from wideep.core.arrays import Floats, Indices, Int8s, Ints
from wideep.core.model import Fusion, Layer, Model

BYTE_ONE = 127
LEVEL_ONE = BYTE_ONE << 5
ARGUMENT_ONE = 2**15 / 6  # the sigmoid's argument runs from -6 to 6 in 16 bits
EMPHASIS_ONE = 2**15 - 1
SILENCE_DBM = -200.0  # this and less is unheard, like NaN
LEFT_OUT_M = 0.01  # the most that the cells left out of a fix could have moved it


@dataclass(frozen=True)
class PackedLayer:
    weights: Int8s
    gain: Floats
    bias: Ints


@dataclass(frozen=True)
class PackedBank:
    low_dbm: Floats
    levels_per_db: Floats
    layers: list[PackedLayer]
    support: NDArray[np.uint16]
    shared_support: bool
    expected: NDArray[np.int16]
    emphasis: NDArray[np.int16]
    error_shift: int
    inside_gain: Floats
    outside_gain: float
    first_run: Indices
    runs: NDArray[np.uint16]


@dataclass(frozen=True)
class PackedCells:
    origin: tuple[float, float]
    x: Floats
    y: Floats
    storey: Indices
    zone: Indices
    fusion: Fusion
    reach_m: float
    offset: Floats
    prior: Floats
    log_start: Floats
    margin: float


@dataclass(frozen=True)
class _Layout:
    lanes: int
    in_pairs: bool  # see native/kernel_neon.cpp
    wide: bool

    @property
    def block_cells(self) -> int:
        return 1 if self.wide else self.lanes

    @property
    def quad_units(self) -> int:
        return 4 * self.lanes // self.block_cells

    def size(self, layers: tuple[Layer, ...]) -> int:
        """The bytes of weights, padding included."""
        shapes = (layer.weights.shape for layer in layers)
        return sum(
            _round_up(cells, self.block_cells) * _round_up(outputs, self.quad_units) * _round_up(inputs, 4)
            for cells, outputs, inputs in shapes
        )

    def quads(self, values: NDArray[Any], fill: int = 0) -> NDArray[Any]:
        """[cell, unit, ...] as [block, quad, 4, lane, ...]."""
        padded = _pad(_pad(values, 0, self.block_cells, fill), 1, self.quad_units, fill)
        blocks, rest = len(padded) // self.block_cells, values.shape[2:]
        if self.wide:
            return np.moveaxis(padded.reshape(blocks, -1, self.lanes, 4, *rest), 2, 3)
        return np.moveaxis(padded.reshape(blocks, self.lanes, -1, 4, *rest), 1, 3)

    def shorts(self, values: NDArray[Any], fill: int = 0) -> NDArray[Any]:
        """[cell, unit] in the order of 16-bit vectors: two units of four lanes in each 128 bits."""
        quads = self.quads(values, fill)
        return quads.reshape(len(quads), -1, 2, self.lanes // 4, 4).swapaxes(2, 3)

    def layer(self, layer: Layer) -> PackedLayer:
        fours = self.quads(np.ascontiguousarray(_pad(layer.weights, 2, 4)).view(np.int32))
        vectors: NDArray[Any] = np.ascontiguousarray(np.moveaxis(fours, 4, 2))
        if self.in_pairs:
            vectors = np.ascontiguousarray(vectors[..., None].view(np.int16).swapaxes(4, 5))
        gain, bias = gain_and_bias(layer)
        return PackedLayer(vectors.view(np.int8), self.quads(gain), self.quads(bias))


def pack_bank(model: Model, kernel: str) -> PackedBank:
    bank = model.bank
    narrow, wide = (_Layout(_native.LANES[kernel], kernel == "neon", wide) for wide in (False, True))
    # A wide bank's activations stay in the first cache however wide it is, which is worth some padding.
    deep = max(layer.bias.shape[1] for layer in bank.layers) > 64
    layout = wide if deep and wide.size(bank.layers) < 1.3 * narrow.size(bank.layers) else narrow

    # Each support is put in the order of the sources, so that equal supports are seen to be equal.
    slots = np.arange(len(bank.support))[:, None], np.argsort(bank.support)
    first, *middle, last = bank.layers
    first = Layer(first.weights.swapaxes(1, 2)[slots].swapaxes(1, 2), first.step, first.bias)
    last = Layer(last.weights[slots], last.step[slots], last.bias[slots])

    support, weight = bank.support[slots], bank.inside_weight[slots].astype(np.float64)
    largest = np.maximum(weight.max(axis=1), 1e-30)
    error_shift = ((support.shape[1] - 1) // 128).bit_length()
    shared_support = bool((support == support[0]).all())
    if shared_support:  # the cells that pad the last block must agree too
        support = support[np.zeros(_round_up(len(support), layout.block_cells), np.intp)]
    return PackedBank(
        model.scale.low_dbm,
        LEVEL_ONE / (model.scale.high_dbm - model.scale.low_dbm),
        [layout.layer(layer) for layer in (first, *middle, last)],
        layout.shorts(support.astype(np.uint16), fill=len(model.sources)),
        shared_support,
        layout.shorts(np.rint(bank.expected[slots] * LEVEL_ONE).astype(np.int16)),
        layout.shorts(np.rint(np.sqrt(weight / largest[:, None]) * EMPHASIS_ONE).astype(np.int16)),
        error_shift,
        _pad((largest * 2**error_shift / LEVEL_ONE**2).astype(np.float32), 0, layout.block_cells),
        bank.outside_weight / BYTE_ONE**2,
        *_readers(bank.support, len(model.sources)),
    )


def pack_cells(model: Model) -> PackedCells:
    cells, fusion = model.cells, model.fusion
    origin = cells.xy.mean(axis=0)
    x, y = (cells.xy - origin).astype(np.float32).T
    extent_m = float(np.fmax(np.hypot(*np.ptp(cells.xy, axis=0)), 1))
    storey = cells.storeys()
    names = np.unique(cells.zone, return_inverse=True)[1]
    prior = model.prior / model.prior.sum(dtype=np.float64)
    with np.errstate(divide="ignore"):
        log_start = model.bank.offset + np.log(prior)
    return PackedCells(
        (origin[0], origin[1]),
        x,
        y,
        storey,
        np.unique(storey * len(cells) + names, return_inverse=True)[1],
        fusion,
        fusion.reach_m if fusion.reach_m < extent_m else np.inf,
        model.bank.offset,
        prior.astype(np.float32),
        log_start.astype(np.float32),
        float(np.log(len(cells) * extent_m / LEFT_OUT_M)),
    )


def _readers(support: Ints, sources: int) -> tuple[Indices, NDArray[np.uint16]]:
    """For each source, the runs of cells whose supports hold it (see native/skipping.h)."""
    row = len(support) + 1  # a gap, so that no run passes from one source to the next
    held = np.sort(support.astype(np.int64) * row + np.arange(len(support))[:, None], axis=None)
    breaks = np.diff(held) != 1
    begin, end = held[np.append(True, breaks)], held[np.append(breaks, True)] + 1
    runs = np.column_stack([begin, end]) % row
    return np.searchsorted(begin, np.arange(sources + 1) * row), runs.astype(np.uint16)


def gain_and_bias(layer: Layer) -> tuple[Floats, Ints]:
    """The sigmoid's argument is (bias + sum of products) * gain. Neither step can overflow 32 bits.

    The limits touch only units whose weights are all under 0.0001, or whose argument can pass 100,000.
    """
    reach = BYTE_ONE * np.abs(layer.weights).sum(axis=2, dtype=np.int32)
    gain = np.where(reach > 0, np.maximum(layer.step.astype(np.float64) * ARGUMENT_ONE / BYTE_ONE, 2**-15), 1)
    saturated = reach + 2**15 / gain
    bias = np.rint(np.clip(layer.bias * (ARGUMENT_ONE / gain), -saturated, saturated))
    return np.minimum(gain, 2**30 / (reach + np.abs(bias) + 1)).astype(np.float32), bias.astype(np.int32)


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def _pad(values: NDArray[Any], axis: int, multiple: int, fill: int = 0) -> NDArray[Any]:
    widths = [(0, -size % multiple * (index == axis)) for index, size in enumerate(values.shape)]
    return np.pad(values, widths, constant_values=fill) if widths[axis][1] else values
