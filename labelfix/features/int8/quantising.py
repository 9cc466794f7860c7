"""Turning a transformer's linear layers into 8-bit products with a range for each input channel.

The ranges are fixed beforehand, so a vector never depends on the images around it. Generic
post-training quantisation clips the neurons that its calibration images never fired, which are
the ones that tell a user's classes apart; here those keep room to fire.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import openvino as ov
from openvino import opset13 as ops
from openvino import passes

LEVELS = 255
MARGIN = 1.35
OWN_RANGE = 0.7
"""SmoothQuant's balance: at 1 inputs get the finest steps, at 0 the weights do."""
GELU_FLOOR = -0.17
ROOM_TO_FIRE = 0.95
"""Every neuron gets at least the range of this quantile of its layer's neurons."""


@dataclass(frozen=True)
class _Seen:
    """(channels,) statistics of a layer's input."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray


def _constant(values: np.ndarray | float) -> ov.Node:
    return ops.constant(np.asarray(values, np.float32))


def integer_product(
    inputs: ov.Output, low: np.ndarray, high: np.ndarray, weights: np.ndarray, scales: np.ndarray
) -> ov.Node:
    """Round (1, tokens, channels) inputs to bytes, and multiply by (outputs, channels) integers."""
    limits: list[np.ndarray | float] = [low[None, None], high[None, None], 0, LEVELS]
    rounded = ops.fake_quantize(inputs, *map(_constant, limits), levels=LEVELS + 1)
    integers = ops.convert(ops.constant(weights.astype(np.int8)), "f32")
    return ops.matmul(rounded, ops.multiply(integers, _constant(scales[:, None])), False, True)


def quantise(model: ov.Model, images: Iterable[np.ndarray], weight_limit: int) -> None:
    """Quantise in place each linear layer that works on many tokens."""
    folding = passes.Manager()
    folding.register_pass(passes.ConstantFolding())
    folding.run_passes(model)
    layers = [
        node
        for node in model.get_ordered_ops()
        if node.get_type_name() == "MatMul"
        and node.input_value(1).get_node().get_type_name() == "Constant"
        and node.input_value(0).get_shape()[-2] > 1
    ]
    for layer, seen in zip(layers, _watch(model, layers, images), strict=True):
        weights = layer.input_value(1).get_node().get_data().astype(np.float32)
        weights = weights if layer.get_attributes()["transpose_b"] else weights.T
        after_gelu = layer.input_value(0).get_node().get_type_name() == "Gelu"
        low, step = _neuron_grid(seen) if after_gelu else _balanced_grid(seen, weights)
        scales = np.abs(weights * step).max(axis=1) / weight_limit + 1e-30
        integers = np.round(weights * step / scales[:, None])
        product = integer_product(layer.input_value(0), low, low + LEVELS * step, integers, scales)
        # This undoes the offsets, and makes the rounded weights exact at the mean input.
        bias = weights @ seen.mean - scales * (integers @ ((seen.mean - low) / step))
        layer.output(0).replace(ops.add(product, _constant(bias[None, None])).output(0))
    model.validate_nodes_and_infer_types()


def _watch(model: ov.Model, layers: list[ov.Node], images: Iterable[np.ndarray]) -> list[_Seen]:
    tapped = ov.Model([layer.input_value(0) for layer in layers], model.get_parameters())
    run = ov.Core().compile_model(tapped, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    by_image = [
        [(x[0].min(axis=0), x[0].max(axis=0), x[0].mean(axis=0)) for x in run(image).to_tuple()]
        for image in images
    ]
    by_layer = (np.array(layer) for layer in zip(*by_image, strict=True))
    return [_Seen(s[:, 0].min(axis=0), s[:, 1].max(axis=0), s[:, 2].mean(axis=0)) for s in by_layer]


def _neuron_grid(seen: _Seen) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's lowest value and step, for the output of a GELU."""
    span = seen.high - GELU_FLOOR + 1e-6
    step = MARGIN * np.maximum(span, np.quantile(span, ROOM_TO_FIRE)) / LEVELS
    return np.round(GELU_FLOOR / step) * step, step  # zero, the commonest value, is exact


def _balanced_grid(seen: _Seen, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's lowest value and step, for any other input."""
    span = seen.high - seen.low + 1e-6
    strength = np.sqrt(np.square(weights).mean(axis=0)) + 1e-12
    width = span**OWN_RANGE / strength ** (1 - OWN_RANGE)
    width *= MARGIN * (span / width).max()
    return seen.mean - width * (seen.mean - seen.low) / span, width / LEVELS
