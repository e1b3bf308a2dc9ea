import hashlib
import json

import pytest
from cryptography.hazmat.primitives import serialization as ser
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ragcanary.errors import UsageError
from ragcanary.reports.keys import load_signing_key
from ragcanary.reports.manifest import (
    check_manifest,
    describe_signature,
    write_manifest,
)

KEY = Ed25519PrivateKey.generate()
SPKI = ser.PublicFormat.SubjectPublicKeyInfo


def pem(key, password=None):
    encryption = ser.BestAvailableEncryption(password) if password else ser.NoEncryption()
    return key.private_bytes(ser.Encoding.PEM, ser.PrivateFormat.PKCS8, encryption)


@pytest.fixture
def public(tmp_path):
    (tmp_path / "public.pem").write_bytes(KEY.public_key().public_bytes(ser.Encoding.PEM, SPKI))
    return tmp_path / "public.pem"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "run"
    (folder / "nested").mkdir(parents=True)
    for name in ("report.json", "history.jsonl", "nested/manifest.json", "nested/한 글.txt"):
        (folder / name).write_bytes(name.encode())
    (tmp_path / "signing.pem").write_bytes(pem(KEY))
    write_manifest(folder, load_signing_key(tmp_path / "signing.pem"))
    return folder


def test_an_untouched_folder_is_intact_and_names_its_signer(folder, public):
    assert check_manifest(folder, public) == check_manifest(folder, None) == []
    der = KEY.public_key().public_bytes(ser.Encoding.DER, SPKI)
    assert hashlib.sha256(der).hexdigest() in describe_signature(folder, None)


def test_changed_missing_and_added_files_are_each_named(folder):
    (folder / "nested/manifest.json").write_text("other")
    (folder / "history.jsonl").unlink()
    (folder / ".extra").touch()
    assert check_manifest(folder, None) == [
        "history.jsonl is missing.",
        "nested/manifest.json has changed.",
        ".extra is not in the manifest.",
    ]


def test_a_link_does_not_stand_in_for_a_file(folder, tmp_path):
    (folder / "report.json").symlink_to((folder / "report.json").rename(tmp_path / "moved"))
    assert check_manifest(folder, None) == ["report.json is no longer a plain file."]


def test_a_manifest_edited_to_match_breaks_the_signature(folder):
    (folder / "report.json").write_bytes(b"pass")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["sha256"]["report.json"] = hashlib.sha256(b"pass").hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert check_manifest(folder, None) == ["manifest.sig does not match manifest.json."]


def test_a_removed_signature_is_noticed_without_a_key(folder):
    (folder / "manifest.sig").unlink()
    assert check_manifest(folder, None) == ["manifest.sig is missing."]


def test_another_signer_is_refused(folder, public):
    write_manifest(folder, Ed25519PrivateKey.generate())
    [problem] = check_manifest(folder, public)
    assert "signed by another key" in problem


def test_rewriting_without_a_key_drops_the_signature(folder, public):
    write_manifest(folder, None)
    assert check_manifest(folder, None) == []
    assert describe_signature(folder, None).startswith("Not signed")
    assert check_manifest(folder, public) == ["manifest.json is not signed."]


@pytest.mark.parametrize("name", ["../public.pem", "/public.pem", "C:\\public.pem", "..\\x"])
def test_a_name_outside_the_folder_is_refused(folder, public, name):
    digests = {name: hashlib.sha256(public.read_bytes()).hexdigest()}
    manifest = {"schema": 1, "public_key": None, "sha256": digests}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert f"{name} lies outside the folder." in check_manifest(folder, None)


@pytest.mark.parametrize(
    "content", [b"", b"\xff", b"[]", b'{"schema": 1, "public_key": null, "sha256": {}}']
)
def test_a_damaged_manifest_is_a_problem(folder, content):
    (folder / "manifest.json").write_bytes(content)
    [problem] = check_manifest(folder, None)
    assert "damaged" in problem


def test_a_folder_without_a_manifest_is_a_problem(tmp_path):
    assert check_manifest(tmp_path / "nowhere", None) == ["manifest.json is missing."]


@pytest.mark.parametrize(
    "content",
    [b"not a key", pem(KEY, b"passphrase"), pem(ec.generate_private_key(ec.SECP256R1()))],
    ids=["text", "encrypted", "ecdsa"],
)
def test_a_wrong_key_says_how_to_make_one(folder, tmp_path, content):
    (tmp_path / "key").write_bytes(content)
    with pytest.raises(UsageError, match="openssl genpkey"):
        load_signing_key(tmp_path / "key")
    with pytest.raises(UsageError, match="openssl pkey"):
        check_manifest(folder, tmp_path / "key")


def test_a_missing_key_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="Can't read the key"):
        load_signing_key(tmp_path / "none.pem")
