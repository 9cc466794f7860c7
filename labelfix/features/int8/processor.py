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
    version: str = f"{VERSION} {ov.__version__}"

    @property
    def options(self) -> dict[str, str]:
        return _options(self.bfloat16)


@cache
def describe() -> Processor:
    core = ov.Core()
    # Without VNNI two byte products are added in 16 bits, which overflows. Try it and see.
    width = 64
    inputs = ops.parameter([1, width, width], np.float32)
    low, high = np.zeros(width), np.full(width, 255)
    product = integer_product(inputs.output(0), low, high, np.full((width, width), 127), low + 1)
    compiled = core.compile_model(ov.Model([product], [inputs]), "CPU", _options(False))
    total = compiled(np.full((1, width, width), 255, np.float32))[0]
    exact = np.allclose(total, 255 * 127 * width, rtol=0.02)
    return Processor(_has_bfloat16(core), 127 if exact else 63)


def _has_bfloat16(core: ov.Core) -> bool:
    if core.get_property("CPU", "INFERENCE_PRECISION_HINT") != ov.Type.bf16:
        return False
    # That property ignores ONEDNN_MAX_CPU_ISA, which the kernels obey.
    inputs = ops.parameter([1, 8, 8], np.float32)
    model = ov.Model([ops.softmax(ops.matmul(inputs, inputs, False, False), 2)], [inputs])
    try:
        compiled = core.compile_model(model, "CPU", _options(True))
    except RuntimeError:
        return False
    details = (node.get_rt_info() for node in compiled.get_runtime_model().get_ops())
    return any("avx512" in detail["primitiveType"].astype(str) for detail in details)


def _options(bfloat16: bool) -> dict[str, str]:
    return {"INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32"}
