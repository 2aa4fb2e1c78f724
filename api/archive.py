"""The Python interface. The command line, HTTP and the page all go through it."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from momentsearch.core.errors import MomentSearchError
from momentsearch.core.settings import RerankerName, Settings, default_home, load_settings
from momentsearch.core.spans import Span
from momentsearch.encoders.encoder import Encoder
from momentsearch.encoders.runtimes import choose_device
from momentsearch.indexer.report import IndexReport, Progress
from momentsearch.search.request import Request
from momentsearch.search.results import SearchResult
from momentsearch.search.searcher import Searcher
from momentsearch.store import tables
from momentsearch.store.cache import MediaCache
from momentsearch.store.catalog import Catalog
from momentsearch.store.videos import Video, read_videos

if TYPE_CHECKING:
    from momentsearch.playback import Playable
    from momentsearch.status import Status

PathLike = str | os.PathLike[str]


class Archive:
    """All that is indexed under one home folder. One instance can be shared by any number of threads.

    Every method raises MomentSearchError, with a message for the user, when it cannot do its job.
    """

    def __init__(self, home: Path, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self._encoders: dict[str, Encoder] = {}
        self._encoders_lock = threading.Lock()
        self._catalog = Catalog(home, settings.catalog.url)
        self._searcher = Searcher(home, self._catalog, choose_device(settings.encoder.device), self._encoder)
        self._cache = MediaCache(home, settings.serve.cache_mb << 20)

    @classmethod
    def open(cls, home: PathLike | None = None) -> Self:
        """Opens the archive in `home`, or makes it. The default is MOMENTSEARCH_HOME, else the user's data folder."""
        folder = (default_home() if home is None else Path(home)).expanduser().absolute()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise MomentSearchError(
                f"Cannot make the home folder {folder} ({error.strerror}); set MOMENTSEARCH_HOME to another."
            ) from error
        return cls(folder, load_settings(folder))

    def index(
        self, *folders: PathLike, retry: bool = False, on_progress: Callable[[Progress], None] | None = None
    ) -> IndexReport:
        """Indexes what is new or changed in the folders, and remembers them. With none, refreshes all.

        A file that cannot be read does not raise: it is in the report's `failures`. After three such runs it is
        set aside until it changes, or `retry` is given.
        """
        from momentsearch.indexer.run import Run

        run = Run(self.home, self._catalog, self.settings, on_progress)
        return run.index([Path(f) for f in folders], lambda: self._encoder(self.settings.encoder.model), retry=retry)

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        camera: str | None = None,
        video: PathLike | None = None,
        reranker: RerankerName | None = None,
        exact: bool = False,
    ) -> SearchResult:
        """The `limit` moments that match the sentence best, best first.

        `video` is a file's path, a folder, or the end of a path. `exact` scores every candidate without FAISS.
        """
        defaults = self.settings.search
        request = Request(
            query=query,
            limit=defaults.limit if limit is None else limit,
            reranker=reranker or defaults.reranker,
            camera=camera,
            video=None if video is None else os.fspath(video),
            exact=exact,
        )
        return self._searcher.search(request)

    def status(self) -> "Status":
        """Every video with its state, the last run, and the code paths in use."""
        from momentsearch.status import read_status

        return read_status(self.home, self._catalog, self.settings)

    def video(self, video_id: int) -> Video:
        """The video that a moment's `video_id` names."""
        from momentsearch.playback import NotFound

        with self._catalog.reading() as connection:
            found = read_videos(connection, tables.videos.c.id == video_id) if 0 < video_id < 2**31 else []
        if not found:
            raise NotFound(f"The archive has no video {video_id}.")
        return found[0]

    def thumbnail(self, video_id: int, time_s: float) -> Path:
        """A JPEG of the frame at time_s, in the cache."""
        from momentsearch.playback import thumbnail

        return thumbnail(self._cache, self.video(video_id), time_s)

    def playable(self, video_id: int, span: Span | None = None) -> "Playable":
        """A file that browsers play: the span converted into the cache or, without one, the video itself."""
        from momentsearch.playback import playable

        return playable(self._cache, self.video(video_id), span)

    def close(self) -> None:
        self._catalog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _encoder(self, name: str) -> Encoder:
        # A folder is named from the home, as the config is, and not from wherever the command runs.
        if (folder := self.home / Path(name).expanduser()).is_dir():
            name = str(folder)
        with self._encoders_lock:
            if name not in self._encoders:
                self._encoders[name] = Encoder(name, self.settings.encoder.device)
            return self._encoders[name]
