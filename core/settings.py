"""The settings in a home folder's config.toml. The project's own config.toml documents each one."""

import difflib
import os
import tomllib
from collections.abc import Iterator
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from momentsearch.core.boxes import Box, parse_box
from momentsearch.core.clock import zone_named
from momentsearch.core.errors import UsageError
from momentsearch.core.files import read_text
from momentsearch.core.recorders import compile_pattern
from momentsearch.core.timetable import Timetable

RerankerName = Literal["auto", "acrn", "lnet", "none"]
Screen = Literal["auto", "always", "never"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; the nearest known one is '{_nearest_key(key, cls)}'")
        return given


class CatalogSettings(Section):
    url: str = ""


class EncoderSettings(Section):
    model: str = Field(default="google/siglip2-base-patch16-224", min_length=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"


class IndexSettings(Section):
    samples_per_minute: int = Field(default=0, ge=0, le=120)
    decoders: int = Field(default=0, ge=0, le=256)
    decoder_timeout_s: float = Field(default=120, gt=0)


class WordSettings(Section):
    speech_model: str = Field(default="openai/whisper-small", min_length=1)
    text_model: str = Field(default="ibm-granite/granite-embedding-97m-multilingual-r2", min_length=1)
    speech: bool = True
    screen: Screen = "auto"


class SearchSettings(Section):
    reranker: RerankerName = "auto"
    limit: int = Field(default=10, ge=1)


class ServeSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8501, ge=1, le=65535)
    sign_in: bool = False
    roots: tuple[str, ...] = ()
    cache_mb: int = Field(default=2048, ge=1)
    transcodes: int = Field(default=4, ge=1, le=256)
    audit_days: int = Field(default=365, ge=1, le=36500)


def _as_text(given: object) -> object:
    """TOML reads an unquoted 02:30:00 as a time, and people write false for off."""
    return given.isoformat() if isinstance(given, time) else "" if given in (False, "off", "never") else given


class NightSettings(Section):
    at: Annotated[str, BeforeValidator(_as_text)] = "02:30"
    stop_by: Annotated[str, BeforeValidator(_as_text)] = ""
    timezone: str = ""
    train: bool = True
    webhook: str = Field(default="", pattern="^$|^https?://")

    @model_validator(mode="after")
    def check(self) -> Self:
        zone_named(self.timezone)
        for text in filter(None, (self.at, self.stop_by)):
            Timetable(text)
        return self


class RetentionSettings(Section):
    keep_days: float = Field(default=0, ge=0)
    grace_days: float = Field(default=30, ge=0, le=36500)
    outage_share: float = Field(default=0.5, gt=0, le=1)
    quiet_hours: float = Field(default=26, ge=0)


class SourceSettings(Section):
    """For one camera, or for all below one folder."""

    timezone: str = ""
    clock_error_s: float = Field(default=0, ge=-1e9, le=1e9)
    pattern: str = ""
    speech: bool = True
    screen: Screen = "auto"
    keep_days: float = Field(default=0, ge=0)
    quiet_hours: float = Field(default=26, ge=0)
    ignore: tuple[Annotated[Box, BeforeValidator(parse_box)], ...] = ()

    @model_validator(mode="after")
    def check(self) -> Self:
        zone_named(self.timezone)
        if self.pattern:
            compile_pattern(self.pattern)
        return self


class Settings(Section):
    catalog: CatalogSettings = Field(default_factory=CatalogSettings)
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    index: IndexSettings = Field(default_factory=IndexSettings)
    words: WordSettings = Field(default_factory=WordSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    serve: ServeSettings = Field(default_factory=ServeSettings)
    night: NightSettings = Field(default_factory=NightSettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)
    cameras: dict[str, SourceSettings] = {}
    folders: dict[str, SourceSettings] = {}


def load_settings(home: Path) -> Settings:
    path = home / "config.toml"
    try:
        settings = Settings.model_validate(tomllib.loads(read_text(path)) if path.exists() else {})
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise UsageError(f"{path}: {f'in {place}, ' if place else ''}{cause[0].lower()}{cause[1:]}.") from error
    if url := os.environ.get("MOMENTSEARCH_DATABASE_URL"):
        return settings.model_copy(update={"catalog": CatalogSettings(url=url)})
    return settings


def _known_keys(section: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """Each key and how to name it: the section's own first, then those that belong under another heading."""
    yield from ((key, key) for key in section.model_fields)
    for heading, field in Settings.model_fields.items():
        yield from ((key, f"{heading}.{key}") for key in getattr(field.annotation, "model_fields", ()))


def _nearest_key(key: str, section: type[BaseModel]) -> str:
    return max(_known_keys(section), key=lambda known: difflib.SequenceMatcher(a=key.lower(), b=known[0]).ratio())[1]
