"""The keys that say where a store is."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from ragcanary.adapters.address import safe_name
from ragcanary.adapters.errors import OptionError


def require_url_or_path(url: str, path: Path | None) -> None:
    if bool(url) == bool(path):
        raise OptionError("give either `url`, for a server, or `path`, for local files")


def server_name(url: str, *schemes: str) -> str:
    """The server's address, without credentials."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.path)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise OptionError(f"`url` must look like {schemes[0]}://host:port", "url")
    return safe_name(parts.netloc.rpartition("@")[2] or parts.path, url)


def passwords_in(url: str) -> list[str]:
    password = urlsplit(url).password
    return [password, unquote(password)] if password else []
