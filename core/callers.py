"""Who is asking, and what they may see."""

import unicodedata
from dataclasses import dataclass

from momentsearch.core.errors import Forbidden


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    admin: bool = False
    cameras: tuple[str, ...] = ()
    """The only ones that it sees; with none, it sees all."""

    def sees(self, camera: str) -> bool:
        return not self.cameras or folded(camera) in map(folded, self.cameras)

    def require_admin(self, *, of_all_cameras: bool = False) -> None:
        if not self.admin:
            raise Forbidden("Only an admin may do that.")
        if of_all_cameras and self.cameras:
            raise Forbidden("Only an admin of all cameras may do that.")


OWNER = Caller("owner", admin=True)
"""Whoever can open the home folder."""


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
