"""What a run needs to know before it connects. Importing this module does not import the SDK."""

import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .protocol import RoleName

_CREDENTIAL_VARIABLES = ("API_KEY", "AUTH_TOKEN", "PROFILE", "IDENTITY_TOKEN", "IDENTITY_TOKEN_FILE")


@dataclass(frozen=True)
class RoleModel:
    name: str
    effort: str | None = None


@dataclass(frozen=True)
class ModelOptions:
    provider: str
    roles: Mapping[RoleName, RoleModel]
    stall_seconds: float = 120
    record: Path | None = None
    replay: Path | None = None
    redact: Callable[[str], str] = str  # Applied to recordings and to what a server says in an error.


def has_credentials(provider: str) -> bool:
    """Whether the SDK has something to sign in with. Nothing is read or sent to find out."""
    if provider != "anthropic":
        return True  # A cloud machine can have an identity that shows only when it is used.
    if any(os.environ.get(f"ANTHROPIC_{name}", "").strip() for name in _CREDENTIAL_VARIABLES):
        return True
    windows = sys.platform == "win32"
    usual = os.path.expandvars(r"%APPDATA%\Anthropic") if windows else os.path.expanduser("~/.config/anthropic")
    folder = Path(os.environ.get("ANTHROPIC_CONFIG_DIR") or usual)
    return any(os.path.exists(folder / name) for name in ("active_config", "configs/default.json"))


def preload() -> None:
    """Start importing the SDK, which takes over a second, so that other work can overlap it."""

    def load() -> None:
        with contextlib.suppress(Exception):  # The import that needs it will report the failure.
            importlib.import_module("anthropic")

    threading.Thread(target=load, name="preload", daemon=True).start()
