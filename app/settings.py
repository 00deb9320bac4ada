"""Every setting, each also an `ACINUS_*` environment variable."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from acinus.errors import AcinusError

PREFIX = "ACINUS_"


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _site(url: str) -> str:
    if not re.fullmatch(r"https?://[^/]+/?", url):
        raise ValueError("Write it like https://acinus.hospital.example, with no path")
    return url


def _redis(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("redis://", "rediss://")):
        raise ValueError("Write it like redis://:password@host/0")
    return url


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    data: Path = Path("acinus-data")
    database_url: SecretStr | None = None
    broker_url: Annotated[SecretStr, AfterValidator(_redis)] | None = None

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    public_url: Annotated[str, AfterValidator(_site)] | None = None
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    trusted_proxies: str = "127.0.0.1"
    idle_minutes: int = Field(60, ge=1)

    workers: int | None = Field(None, ge=0)
    lease_seconds: float = Field(30, ge=1)

    max_upload_gb: float = Field(50, gt=0)
    import_folders: Annotated[list[Path], NoDecode, BeforeValidator(_split)] = []
    encoder: str = "facebook/dinov2-small"
    demo: bool = False
    log_level: Annotated[Literal["INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "WARNING"

    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None

    @property
    def base_url(self) -> str:
        return (self.public_url or f"http://127.0.0.1:{self.port}").rstrip("/")

    @property
    def hosts(self) -> list[str]:
        """The names under which pages are served. Refusing others stops DNS rebinding."""
        return ["localhost", "127.0.0.1", urlsplit(self.base_url).hostname or "", *self.allowed_hosts]

    def environment(self) -> dict[str, str]:
        """The environment in which a child process has these same settings."""
        own = {PREFIX + name.upper(): _as_text(value) for name, value in self if value is not None}
        return {**os.environ, **own}


def _as_text(value: Any) -> str:
    match value:
        case SecretStr():
            return value.get_secret_value()
        case list():
            return ",".join(map(str, value))
    return str(value)


def _refuse_misspellings() -> None:
    """Ignored, ACINUS_DATBASE_URL would start an empty library. Unlike names may be another program's."""
    known = [name.upper() for name in Settings.model_fields]
    for name in [name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)]:
        if name.upper() not in known and (meant := get_close_matches(name.upper(), known, n=1, cutoff=0.8)):
            raise AcinusError(f"{PREFIX}{name} is not a setting. Did you mean {PREFIX}{meant[0]}?")


def load_settings(**options: Any) -> Settings:
    """The environment's settings, overridden by the options that were given."""
    _refuse_misspellings()
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        )
        raise AcinusError("\n".join(faults)) from None
