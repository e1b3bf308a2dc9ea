"""The Ed25519 keys that sign a manifest, as PEM files."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ragcanary.errors import UsageError

Key = TypeVar("Key")


def load_signing_key(path: Path) -> Ed25519PrivateKey:
    key = _load(path, lambda pem: serialization.load_pem_private_key(pem, password=None))
    if not isinstance(key, Ed25519PrivateKey):
        raise UsageError(
            f"{path} is not an Ed25519 private key in PEM form without a passphrase. "
            "Make one with: openssl genpkey -algorithm ed25519 -out signing.pem"
        )
    return key


def load_public_key(path: Path) -> Ed25519PublicKey:
    key = _load(path, serialization.load_pem_public_key)
    if not isinstance(key, Ed25519PublicKey):
        raise UsageError(
            f"{path} is not an Ed25519 public key in PEM form. "
            "The signer makes it with: openssl pkey -in signing.pem -pubout -out public.pem"
        )
    return key


def _load(path: Path, parse: Callable[[bytes], Key]) -> Key | None:
    try:
        return parse(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Can't read the key {path}: {error.strerror}") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None


def fingerprint(key: Ed25519PublicKey) -> str:
    """The same as `openssl pkey -pubin -in public.pem -outform DER | sha256sum`."""
    der = key.public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return f"SHA256:{sha256(der).hexdigest()}"
