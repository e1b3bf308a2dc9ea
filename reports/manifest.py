"""The hash of every file in an output folder, and a signature over that list."""

import hashlib
import json
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, Field

from ragcanary.reports.files import replace_file
from ragcanary.reports.keys import fingerprint, load_public_key
from ragcanary.reports.text import printable

MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig"  # the raw Ed25519 signature of the manifest's bytes

Hex32 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Manifest(BaseModel):
    format: Literal[1] = Field(alias="schema")
    public_key: Hex32 | None
    sha256: dict[str, Hex32] = Field(min_length=1)

    @property
    def signer(self) -> Ed25519PublicKey | None:
        if self.public_key is None:
            return None
        return Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.public_key))


def write_manifest(folder: Path, key: Ed25519PrivateKey | None) -> None:
    manifest = {
        "schema": 1,
        "public_key": key.public_key().public_bytes_raw().hex() if key else None,
        "sha256": {name: _hash(path) for name, path in _contents(folder).items() if _plain(path)},
    }
    content = (json.dumps(manifest, indent=2) + "\n").encode()
    (folder / SIGNATURE).unlink(missing_ok=True)
    replace_file(folder / MANIFEST, content)
    if key:
        replace_file(folder / SIGNATURE, key.sign(content))


def check_manifest(folder: Path, public_key: Path | None) -> list[str]:
    """Every way in which the folder differs from its manifest. None means that it is intact."""
    expected = load_public_key(public_key) if public_key else None
    if not _plain(folder / MANIFEST):
        return [f"{MANIFEST} is missing."]
    content = (folder / MANIFEST).read_bytes()
    try:
        manifest = Manifest.model_validate_json(content)
    except ValueError:
        return [f"{MANIFEST} is damaged, or is not a version 1 manifest."]
    problems = _file_problems(folder, manifest)
    if problem := _signature_problem(folder / SIGNATURE, content, manifest.signer, expected):
        problems.append(problem)
    return [printable(problem) for problem in problems]


def describe_signature(folder: Path, public_key: Path | None) -> str:
    """Who vouches for a folder in which `check_manifest` found no problem."""
    signer = Manifest.model_validate_json((folder / MANIFEST).read_bytes()).signer
    if signer is None:
        return "Not signed: whoever could change the files could also rewrite the manifest."
    if public_key:
        return f"Signed by the key in {public_key} ({fingerprint(signer)})."
    return f"Signed by the key {fingerprint(signer)}. Give --key to check that it is one you trust."


def _file_problems(folder: Path, manifest: Manifest) -> list[str]:
    # A name from the manifest is only ever looked up among these, and never opened.
    present = _contents(folder)
    problems = []
    for name, digest in manifest.sha256.items():
        if name not in present:
            parsed = PureWindowsPath(name)  # knows both kinds of separator
            outside = parsed.anchor or ".." in parsed.parts
            problems.append(f"{name} {'lies outside the folder' if outside else 'is missing'}.")
        elif not _plain(present[name]):
            problems.append(f"{name} is no longer a plain file.")
        elif _hash(present[name]) != digest:
            problems.append(f"{name} has changed.")
    added = [name for name in present if name not in manifest.sha256]
    return problems + [f"{name} is not in the manifest." for name in added]


def _signature_problem(
    path: Path, content: bytes, signer: Ed25519PublicKey | None, expected: Ed25519PublicKey | None
) -> str | None:
    if signer is None:
        return f"{MANIFEST} is not signed." if expected or path.exists() else None
    if not _plain(path):
        return f"{SIGNATURE} is missing."
    try:
        signer.verify(path.read_bytes(), content)
    except InvalidSignature:
        return f"{SIGNATURE} does not match {MANIFEST}."
    if expected and expected != signer:
        return f"{MANIFEST} was signed by another key, {fingerprint(signer)}."
    return None


def _contents(folder: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path for name, path in named.items() if name not in (MANIFEST, SIGNATURE)}


def _plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
