"""The settings in a home folder's config.toml. The project's own config.toml documents each one."""

import difflib
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from momentsearch.core.errors import UsageError
from momentsearch.core.files import read_text

RerankerName = Literal["auto", "acrn", "lnet", "none"]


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
    model: str = Field("google/siglip2-base-patch16-224", min_length=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"


class IndexSettings(Section):
    samples_per_minute: int = Field(0, ge=0, le=120)
    decoders: int = Field(0, ge=0, le=256)
    decoder_timeout_s: float = Field(120, gt=0)


class SearchSettings(Section):
    reranker: RerankerName = "auto"
    limit: int = Field(10, ge=1)


class ServeSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8501, ge=1, le=65535)
    cache_mb: int = Field(2048, ge=1)


class Settings(Section):
    catalog: CatalogSettings = Field(default_factory=CatalogSettings)
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    index: IndexSettings = Field(default_factory=IndexSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    serve: ServeSettings = Field(default_factory=ServeSettings)


def default_home() -> Path:
    return Path(os.environ.get("MOMENTSEARCH_HOME") or user_data_path("momentsearch", appauthor=False))


def model_cache() -> Path:
    """Where converted models are kept. They hold nothing of any archive, so all archives share them."""
    return Path(os.environ.get("MOMENTSEARCH_CACHE") or user_cache_path("momentsearch", appauthor=False))


def load_settings(home: Path) -> Settings:
    path = home / "config.toml"
    try:
        settings = Settings.model_validate(tomllib.loads(read_text(path)) if path.exists() else {})
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        cause = fault["msg"].removeprefix("Value error, ")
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
