"""Every setting, each also an `ACINUS_*` environment variable."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from acinus.errors import AcinusError

PREFIX = "ACINUS_"


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    data: Path = Path("acinus-data")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    public_url: str | None = Field(None, pattern=r"^https?://[^/]+/?$")
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    trusted_proxies: str = "127.0.0.1"
    idle_minutes: int = Field(60, ge=1)

    workers: int | None = Field(None, ge=0)
    lease_seconds: float = Field(30, ge=1)

    max_upload_gb: float = Field(50, gt=0)
    import_folders: Annotated[list[Path], NoDecode, BeforeValidator(_split)] = []
    encoder: str = "facebook/dinov2-small"
    demo: bool = False
    log_level: Literal["INFO", "WARNING", "ERROR"] = "WARNING"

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
        case bool():
            return json.dumps(value)
    return str(value)


def load_settings(**options: Any) -> Settings:
    """The environment's settings, overridden by the options that were given."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise AcinusError("; ".join(faults)) from None
