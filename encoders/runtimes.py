"""Runs a model's towers on the fastest path that the machine has."""

import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from momentsearch.core.arrays import Floats
from momentsearch.core.batching import Batcher
from momentsearch.core.errors import MomentSearchError

Tower = Literal["picture", "text"]

_OPENVINO_LOADING = threading.RLock()


class Runtime(Protocol):
    def load(self, tower: Tower) -> None:
        """Make the tower ready, if it is not."""

    def run(self, tower: Tower, inputs: np.ndarray) -> Floats:
        """One row per input, in the order given. Safe to call from many threads."""


def core_count() -> int:
    if (given := os.environ.get("MOMENTSEARCH_CORES", "")).isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_gpu_driver() -> bool:
    return bool(shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists())


@cache
def choose_device(wanted: str) -> str:
    # Importing torch takes seconds, so first look for a driver.
    if wanted != "cpu" and has_gpu_driver():
        import torch

        if torch.cuda.is_available():
            return "cuda"
    if wanted == "cuda":
        raise MomentSearchError('torch finds no CUDA GPU; install its driver, or set encoder.device to "auto".')
    return "cpu"


def describe(device: str, prepared: Path | None) -> str:
    if device == "cuda":
        import torch

        return f"torch {str(_half_precision()).removeprefix('torch.')} on {torch.cuda.get_device_name()}"
    if prepared is None or not prepared.exists():
        return "OpenVINO on the CPU"
    precisions = json.loads((prepared / "precisions.json").read_text())
    return f"OpenVINO on the CPU ({precisions['picture']} for pictures, {precisions['text']} for text)"


@cache
def cpu_precision() -> str:
    """bf16 or f16 where the processor has instructions for it, else f32."""
    import openvino

    return openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()


def compile_for_cpu(path: Path, example: list[np.ndarray] | None = None, **options: object) -> Any:
    import openvino

    with _OPENVINO_LOADING:
        compiled = openvino.Core().compile_model(path, "CPU", {"ENABLE_CPU_PINNING": False, **options})
        # OpenVINO's bindings deadlock when two threads make the process's first inference at once.
        compiled(example or [np.zeros(port.shape, port.element_type.to_dtype()) for port in compiled.inputs])
    return compiled


class OpenVinoRuntime:
    """Pictures run one per core, which wastes least; a sentence runs on all cores, which answers soonest."""

    def __init__(self, prepared: Path) -> None:
        self._prepared, self._requests = prepared, threading.local()
        self._compiled: dict[Tower, Any] = {}
        self._pool = ThreadPoolExecutor(core_count(), "embed")
        self._table = np.load(prepared / "tokens.npy", mmap_mode="r")
        self._text_lock = threading.Lock()

    def load(self, tower: Tower) -> None:
        with _OPENVINO_LOADING:
            if tower not in self._compiled:
                streams: dict[str, Any] = {"NUM_STREAMS": core_count(), "INFERENCE_NUM_THREADS": core_count()}
                options = streams if tower == "picture" else {}
                self._compiled[tower] = compile_for_cpu(self._prepared / f"{tower}.xml", **options)

    def run(self, tower: Tower, inputs: np.ndarray) -> Floats:
        if tower not in self._compiled:
            self.load(tower)
        if tower == "picture":
            return np.concatenate(list(self._pool.map(self._run_picture, inputs)))
        with self._text_lock:
            return np.concatenate(
                [self._compiled["text"]([ids, self._table[ids].astype(np.float32)])[0] for ids in inputs[:, None]]
            )

    def _run_picture(self, picture: np.ndarray) -> Floats:
        if not hasattr(self._requests, "own"):
            self._requests.own = self._compiled["picture"].create_infer_request()
        return self._requests.own.infer(picture[None])[0]


class TorchRuntime:
    """Half precision on a GPU. When memory runs out, the batch is halved until it fits."""

    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._device, self._lock = folder, device, threading.RLock()
        self._towers: dict[Tower, Any] = {}
        self._batch = 512
        self._sentences = Batcher[np.ndarray, Floats](
            lambda asked: np.split(self._run("text", np.concatenate(asked)), np.cumsum([*map(len, asked)])[:-1])
        )

    def load(self, tower: Tower) -> None:
        with self._lock:
            if not self._towers:
                from momentsearch.encoders.towers import load_towers

                _, _, *towers = load_towers(self._folder)
                picture, text = (part.to(self._device, _half_precision(self._device)) for part in towers)
                self._towers = {"picture": picture, "text": text}

    def run(self, tower: Tower, inputs: np.ndarray) -> Floats:
        return self._sentences(inputs) if tower == "text" else self._run(tower, inputs)

    def _run(self, tower: Tower, inputs: np.ndarray) -> Floats:
        import torch

        self.load(tower)
        with self._lock, torch.inference_mode():
            while True:
                try:
                    batches = torch.tensor(inputs).split(self._batch)
                    return torch.cat([self._towers[tower](b.to(self._device)) for b in batches]).float().cpu().numpy()
                except torch.OutOfMemoryError as error:
                    if self._batch == 1:
                        raise MomentSearchError(
                            'The GPU is out of memory; free some, or set encoder.device to "cpu".'
                        ) from error
                    self._batch = max(1, min(self._batch, len(inputs)) // 2)


def _half_precision(device: str = "cuda") -> Any:
    import torch

    older_card = device == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if older_card else torch.bfloat16
