"""Opening a network in ONNX Runtime, which runs it on the CPU without torch."""

import os
from pathlib import Path
from typing import Any

from prova.jobs.launch import usable_cores


def open_session(file: Path) -> Any:
    """Load an ONNX file. Like torch, it takes `OMP_NUM_THREADS` threads, or else all the cores."""
    import onnxruntime

    options, asked = onnxruntime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(asked) if asked.isdecimal() else usable_cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it would slow other jobs, and the search
    options.enable_mem_pattern = False  # it plans for each length anew, and keeps every plan
    options.log_severity_level = 4  # errors are raised too
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
