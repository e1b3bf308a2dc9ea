"""How the stack is reached. Kept apart from the transport, which is slow to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.http.conditions import Condition

if TYPE_CHECKING:
    from ssl import SSLContext


@dataclass(frozen=True)
class Network:
    base_url: str
    timeout: float
    max_reply_bytes: int
    proxy: str | None
    tls: "SSLContext | None"  # None: `usual_tls`
    retry_if: list[Condition]  # of every request


def tls_context(ca_file: Path | None, client_cert: list[Path]) -> "SSLContext | None":
    """`client_cert` is one PEM file, or the certificate's and the key's."""
    if not ca_file and not client_cert:
        return None

    import ssl

    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        message = f"can't read PEM certificates from {ca_file}: {error.strerror}"
        raise OptionError(message, "ca_file") from None
    if client_cert:
        certificate, *key = client_cert
        try:
            context.load_cert_chain(certificate, key[0] if key else None, password="")
        except OSError as error:
            raise OptionError(
                f"can't read the certificate and its key: {error.strerror}. Give one PEM file "
                "with both, or `[certificate, key]`, with no passphrase",
                "client_cert",
            ) from None
    return context
