"""Where networks run: ONNX Runtime on the CPU, and PyTorch on a GPU."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from foveate.errors import SetupError, require_extra
from foveate.scanpath import Floats

# Pictures at once. On a CPU, one fills the cores already.
GPU_BATCH = 32
# PyTorch on the CPU is only the reference, and so stays float32.
HALF_PRECISION = {"cuda"}
_ON_ONE_CORE = ContextVar("on_one_core", default=False)


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a thread among others that fill the cores. Together they then get a third more done."""
    token = _ON_ONE_CORE.set(True)
    try:
        yield
    finally:
        _ON_ONE_CORE.reset(token)


class OnnxSession:
    """Loaded when it first runs. Most graphs are written fused, and to `optimise` those only delays that."""

    def __init__(self, graph: Path | bytes, *, optimise: bool = False, one_core: bool = False) -> None:
        self._graph, self._optimise, self._one_core = graph, optimise, one_core
        self._loaded: dict[bool, Any] = {}
        self._loading = threading.Lock()

    def run(self, **inputs: NDArray[Any]) -> list[Floats]:
        one_core = self._one_core or _ON_ONE_CORE.get()
        with self._loading:
            if one_core not in self._loaded:
                self._loaded[one_core] = self._load(one_core)
        return list(self._loaded[one_core].run(None, inputs))

    def _load(self, one_core: bool) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the runtime was imported before Foveate
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Launchers set this so that processes on one machine do not fight over its cores.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = 1 if one_core else int(limit) if limit.isdecimal() else 0
        if not self._optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # An idle session's spinning threads would take the cores from the others.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])


def autocast(device: str) -> AbstractContextManager[Any]:
    import torch

    return torch.autocast(device, torch.float16, enabled=device in HALF_PRECISION)


def require_torch_device(device: str) -> None:
    require_extra("cuda", "torch")
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("device 'cuda': PyTorch finds no GPU on this machine; use device 'cpu'")
