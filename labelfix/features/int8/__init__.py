"""Vision transformers on x86 processors: in 8 bits, on OpenVINO."""

import sys

# OpenVINO reports usage through this package, and uses a silent stub when it cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

VERSION = 3
"""Part of the cache key. Raise it when the network's arithmetic changes."""
