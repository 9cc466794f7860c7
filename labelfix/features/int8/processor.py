"""What this processor can do, as OpenVINO sees it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import openvino as ov
from openvino import opset13 as ops

from labelfix.features.int8 import VERSION
from labelfix.features.int8.quantising import integer_product


@dataclass(frozen=True)
class Processor:
    bfloat16: bool
    weight_limit: int
    """The largest integer weight whose products are summed exactly."""
    version: int = VERSION


@cache
def describe() -> Processor:
    core = ov.Core()
    bfloat16 = core.get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.bf16
    # Without VNNI two byte products are added in 16 bits, which overflows. Try it and see.
    width = 64
    inputs = ops.parameter([1, width, width], np.float32)
    low, high = np.zeros(width), np.full(width, 255)
    product = integer_product(inputs.output(0), low, high, np.full((width, width), 127), low + 1)
    compiled = core.compile_model(ov.Model([product], [inputs]), "CPU")
    total = compiled(np.full((1, width, width), 255, np.float32))[0]
    exact = np.allclose(total, 255 * 127 * width, rtol=0.02)
    return Processor(bfloat16, 127 if exact else 63)
