"""Where networks run: ONNX Runtime on the CPU, and PyTorch on a GPU."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from foveate.errors import SetupError, require_extra

# Pictures at once. On a CPU, one fills the cores already.
GPU_BATCH = 32
# PyTorch on the CPU is only the reference, and so stays float32.
HALF_PRECISION = {"cuda"}


def onnx_session(graph: Path | bytes, *, optimise: bool = False, threads: int = 0) -> Any:
    """Most graphs are written fused, and optimising those only delays the start."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the runtime was imported before Foveate
    options = onnxruntime.SessionOptions()
    # Launchers such as Dask's set this so that workers on one machine do not fight over its cores.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = threads or (int(limit) if limit.isdecimal() else 0)
    options.log_severity_level = 3
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # An idle session's spinning threads would take the cores from the others.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def autocast(device: str) -> AbstractContextManager[Any]:
    import torch

    return torch.autocast(device, torch.float16, enabled=device in HALF_PRECISION)


def require_torch_device(device: str) -> None:
    require_extra("cuda", "torch")
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("device 'cuda': PyTorch finds no GPU on this machine; use device 'cpu'")
