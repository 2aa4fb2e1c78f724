"""Workers on a Ray cluster: the same as local ones, in actors that each hold one model."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from momentsearch.core.errors import MediaError, MomentSearchError, UsageError, first_line
from momentsearch.encoders.encoder import Encoder
from momentsearch.indexer.decoding import Job, Position
from momentsearch.indexer.worker import NVDEC_LANES, Chunk, WorkerLost, local_workers

log = logging.getLogger(__name__)

_CORES_A_MODEL = 8
_FIRST_READY_S, _OTHERS_READY_S = 900, 120
_AHEAD = 4  # chunks and positions that an actor may have waiting for the driver


class _Host:
    """The actor. Each of its lanes is called from one of the driver's threads."""

    def start(self, model: str, device: str, timeout_s: float, cores: int, files: int) -> tuple[str, int]:
        os.environ["MOMENTSEARCH_CORES"] = str(cores)
        encoder = Encoder(model, device)
        self._workers = local_workers(encoder, timeout_s, files, cores)
        return encoder.id, len(self._workers)

    def digest(self, lane: int, path: str, size: int) -> str:
        return self._workers[lane].digest(path, size)

    def extract(self, lane: int, job: Job) -> Iterator[Chunk | Position]:
        yield from self._workers[lane].extract(job)


class _RayWorker:
    def __init__(self, host: Any, lane: int) -> None:
        self._host, self._lane = host, lane

    def digest(self, path: str, size: int) -> str:
        import ray

        with _as_ours():
            return ray.get(self._host.digest.remote(self._lane, path, size))

    def extract(self, job: Job) -> Iterator[Chunk | Position]:
        import ray

        with _as_ours():
            stream = self._host.extract.options(num_returns="streaming", _generator_backpressure_num_objects=_AHEAD)
            for item in stream.remote(self._lane, job):
                yield ray.get(item)

    def close(self) -> None:
        import ray

        ray.kill(self._host)


@contextmanager
def _as_ours() -> Iterator[None]:
    from ray import exceptions

    try:
        yield
    except exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), MediaError):
            raise cause from None
        raise WorkerLost(first_line(cause or error)) from error


@contextmanager
def ray_workers(
    address: str, encoder: Encoder, device: str, timeout_s: float, files: int
) -> Iterator[list[_RayWorker]]:
    try:
        import ray
    except ImportError:
        raise UsageError('Ray is not installed; run `pip install ".[ray]"` in the project\'s folder.') from None
    if ours := not ray.is_initialized():
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise MomentSearchError(f"Cannot reach a Ray cluster at {address} ({first_line(error)}).") from error
    try:
        yield _started(ray, encoder, device, timeout_s, files)
    finally:
        if ours:
            ray.shutdown()


def _started(ray: Any, encoder: Encoder, device: str, timeout_s: float, files: int) -> list[_RayWorker]:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    starting = {}
    for node in (node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1):
        cpus, gpus = int(node["Resources"]["CPU"]), int(node["Resources"].get("GPU", 0)) * (device != "cpu")
        cores = cpus // (count := min(gpus, cpus) or -(-cpus // _CORES_A_MODEL))
        place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        for _ in range(count):
            options = dict(
                num_cpus=cores, num_gpus=min(gpus, 1), max_concurrency=cores + NVDEC_LANES, scheduling_strategy=place
            )
            host = ray.remote(_Host).options(**options).remote()
            starting[host.start.remote(encoder.name, "auto" if gpus else "cpu", timeout_s, cores, files)] = host
    if not starting or not ray.wait(list(starting), timeout=_FIRST_READY_S)[0]:
        raise MomentSearchError("No node of the Ray cluster has free processors.")
    workers, cause = [], "its model has other weights"
    for answer in ray.wait(list(starting), num_returns=len(starting), timeout=_OTHERS_READY_S)[0]:
        try:
            with _as_ours():
                identity, lanes = ray.get(answer)
                if identity != encoder.id:
                    raise WorkerLost("its model has other weights")
        except WorkerLost as error:
            log.warning("A node is left out: %s.", cause := str(error))
            continue
        host = starting.pop(answer)
        workers += [_RayWorker(host, lane) for lane in range(lanes)]
    for host in starting.values():
        ray.kill(host)
    if not workers:
        raise MomentSearchError(f"No node of the Ray cluster can index ({cause}).")
    return workers
