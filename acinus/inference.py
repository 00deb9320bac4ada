"""Opening ONNX models on the hardware at hand."""

import os
from pathlib import Path
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported

import onnxruntime

from acinus.cores import usable_cores

Session: TypeAlias = onnxruntime.InferenceSession
OrtValue = onnxruntime.OrtValue


def session_options(*, threads: int | None = None) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 3
    # Spinning threads would take the cores from decoding and from other workers.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def open_session(model: Path | bytes, options: onnxruntime.SessionOptions | None = None) -> Session:
    """Load a model, on a GPU where onnxruntime has one. Call it after any fork."""
    available = onnxruntime.get_available_providers()
    providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
    return Session(model, options or session_options(), providers=providers)
