"""Where networks run: ONNX Runtime on the CPU, and PyTorch on a GPU."""

from pathlib import Path
from typing import Any

from foveate.errors import SetupError, require_extra


def onnx_session(graph: Path | bytes, *, optimise: bool = False) -> Any:
    """Most graphs are written fused, and optimising those only delays the start."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the runtime was imported before Foveate
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # An idle session's spinning threads would take the cores from the others.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def require_torch_device(device: str) -> None:
    require_extra("cuda", "torch", "transformers")
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("device 'cuda': PyTorch finds no GPU on this machine; use device 'cpu'")
