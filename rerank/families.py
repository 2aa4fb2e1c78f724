"""Makes a reranker from its name, or from the description stored with its weights."""

from dataclasses import asdict
from typing import Any

from momentsearch.core.errors import UsageError
from momentsearch.rerank.acrn import Acrn, AcrnConfig
from momentsearch.rerank.baselines import Coarse, CoarseConfig, Ensemble, EnsembleConfig
from momentsearch.rerank.ctrl import Ctrl, CtrlConfig
from momentsearch.rerank.lnet import LNet, LNetConfig
from momentsearch.rerank.model import Reranker

_FAMILIES: dict[str, tuple[Any, Any]] = {
    "acrn": (Acrn, AcrnConfig),
    "lnet": (LNet, LNetConfig),
    "ctrl": (Ctrl, CtrlConfig),
    "coarse": (Coarse, CoarseConfig),
}
_ABLATIONS = {
    "acrn-a": "attention",
    "acrn-m": "memory",
    "acrn-c": "fusion",
    "lnet-fs": "frame_specific",
    "lnet-cg": "cross_gating",
    "lnet-si": "self_interactor",
    "lnet-ua": "directional",
}
NAMES = (*_FAMILIES, *_ABLATIONS, "blind", "both")
CONFIGURATIONS = "tuned", "paper"


def create(name: str, configuration: str, dimensions: int) -> Reranker:
    """With dimensions of 0, a tuned network reads only curves."""
    if name not in NAMES or configuration not in CONFIGURATIONS:
        raise UsageError(f"There is no {configuration} '{name}'; choose tuned or paper, and one of {', '.join(NAMES)}.")
    if name == "both":
        return _ensemble([create(member, "tuned", dimensions) for member in ("acrn", "lnet", "acrn")])
    if name == "blind":
        return Acrn(AcrnConfig(dimensions=dimensions, blind=True))
    network, config = _FAMILIES[name.partition("-")[0]]
    changes = {_ABLATIONS[name]: False} if name in _ABLATIONS else {}
    make = config.paper if configuration == "paper" and hasattr(config, "paper") else config
    return network(make(dimensions=dimensions, **changes))


def kind_of(model: Reranker) -> str:
    return next((kind for kind, (network, _) in _FAMILIES.items() if isinstance(model, network)), "both")


def describe(model: Reranker) -> dict[str, Any]:
    return {"kind": kind_of(model), "config": asdict(model.config)}


def rebuild(description: dict[str, Any]) -> Reranker:
    if description["kind"] == "both":
        return _ensemble([rebuild(member) for member in description["config"]["members"]])
    network, config = _FAMILIES[description["kind"]]
    return network(config(**description["config"]))


def _ensemble(members: list[Reranker]) -> Ensemble:
    config = EnsembleConfig([describe(member) for member in members], dimensions=members[0].config.dimensions)
    return Ensemble(config, members)
