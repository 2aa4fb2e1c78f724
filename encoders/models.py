"""The models of one archive, each loaded once."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from momentsearch.encoders import hub
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.preparing import loading

if TYPE_CHECKING:
    from momentsearch.encoders.sentences import SentenceEncoder


class Models:
    def __init__(self, home: Path, device: str) -> None:
        self._home, self._device = home, device
        self._encoders: dict[str, Encoder] = {}
        self._embedders: dict[str, SentenceEncoder] = {}
        self._encoders_lock, self._embedders_lock = threading.Lock(), threading.Lock()

    def encoder(self, name: str) -> Encoder:
        with self._encoders_lock, loading():
            if (name := hub.named_from(self._home, name)) not in self._encoders:
                self._encoders[name] = Encoder(name, self._device)
            return self._encoders[name]

    def embedder(self, name: str) -> "SentenceEncoder":
        from momentsearch.encoders.sentences import SentenceEncoder

        with self._embedders_lock:
            if (name := hub.named_from(self._home, name)) not in self._embedders:
                self._embedders[name] = SentenceEncoder(name)
            return self._embedders[name]

    def embedder_id(self, name: str) -> str:
        """Without loading it."""
        name = hub.named_from(self._home, name)
        return (
            self._embedders[name].id if name in self._embedders else hub.identity(hub.locate(name, "words.text_model"))
        )
