"""The target file as data, with errors that point at its lines."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ragcanary.adapters import extras, registry
from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.spelling import suggest
from ragcanary.errors import UsageError
from ragcanary.target.arguments import arguments_model, keywords
from ragcanary.target.credentials import Mask
from ragcanary.target.validation import M, follow, rebase, validate
from ragcanary.target.yaml_reader import KeyPath, YamlError, read_yaml

MAX_BYTES = 256 * 1024


class TargetFile:
    """In each method, `path` is the keys and list indexes that lead to a place in the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.absolute().parent
        self.ingest_deadline = 0.0  # for the adapters, once the plan has been read
        self.text = _read(path)
        try:
            self._yaml = read_yaml(self.text)
        except YamlError as error:
            raise UsageError(f"{path}:{error.line}: {error}") from None
        self.scalars = self._yaml.scalars.values()
        self.mask = Mask(self.scalars)
        if not isinstance(self._yaml.data, dict):
            raise self.error("expected keys such as `name` and `stack`. See `ragcanary init`")
        self.data: dict[str, Any] = self._yaml.data

    def error(self, message: str, *path: str | int) -> UsageError:
        found, _ = follow(self._yaml.data, path)
        keys = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in found)
        place = f"{keys.removeprefix('.')}: " if found else ""
        line = self._yaml.lines.get(found, 1)
        return UsageError(f"{self.path}:{line}: {self.mask(place + message)}")

    def parse(self, model: type[M], *path: str | int, data: Any = None) -> M:
        """The value at `path` as a `model`. `data` stands in for that value, if it is given."""
        if data is None:
            found, value = follow(self.data, path)
            data = value if found == path else {}

        def as_typed(inner: KeyPath) -> str | None:
            scalar = self._yaml.scalars.get(follow(self.data, (*path, *inner))[0])
            return scalar.text if scalar else None

        with self.blaming(*path):
            parsed: M = rebase(validate(model, data, as_typed), self.folder)
        return parsed

    def build(self, entry: Mapping[str, Any], *path: str | int) -> object:
        """The adapter that `entry["adapter"]` names, with the entry's other keys as arguments."""
        name = self.adapter_name(entry, *path)
        with self.blaming(*path), extras.naming_extras(name):
            options = {key: value for key, value in entry.items() if key != "adapter"}
            python = options.pop("python", "") if ":" in name else ""
            if not isinstance(python, str):
                raise OptionError("give a path, such as .venv/bin/python", "python")
            factory = registry.find(name, self.folder, python)
            if name == "http" and path[0] != "stack":
                options = _as_one_store(options, arguments_model(factory))
            given = self.parse(arguments_model(factory), *path, data=options)
            arguments = keywords(
                factory,
                given,
                base_dir=self.folder,
                captured_elsewhere=self._captured(path),
                ingest_deadline=self.ingest_deadline,
            )
            return registry.create(name, factory, arguments)

    def _captured(self, entry: KeyPath) -> frozenset[str]:
        """What the `put` of another entry captures, for this one's templates."""
        return frozenset(
            str(path[-1])
            for path in self._yaml.lines
            if path[-2:-1] == ("capture",) and "put" in path[:3] and path[: len(entry)] != entry
        )

    def adapter_name(self, entry: object, *path: str | int) -> str:
        if not isinstance(entry, Mapping):
            raise self.error("expected keys here, such as `adapter: http`", *path)
        if isinstance(name := entry.get("adapter"), str):
            return name.strip() if ":" in name else name.strip().lower()
        for key in entry:
            if key != "adapter" and (fix := suggest(key, ["adapter"])).endswith("?"):
                raise self.error(f"unknown key `{key}`. {fix}", *path, key)
        raise self.error("`adapter` is missing. Add one, such as `adapter: http`", *path, "adapter")

    @contextmanager
    def blaming(self, *path: str | int) -> Iterator[None]:
        """Gives an `OptionError` its line."""
        try:
            yield
        except OptionError as error:
            raise self.error(str(error), *path, *error.path) from None


def _as_one_store(options: dict[str, Any], adapter: type[BaseModel]) -> dict[str, Any]:
    """Outside `stack`, an http entry may give its one request in place of `surfaces`."""
    if "surfaces" in options:
        return options
    known = {field.alias for field in adapter.model_fields.values()} - {"params", "headers"}
    request = {key: value for key, value in options.items() if key not in known}
    rest = {key: value for key, value in options.items() if key in known}
    return rest | {"surfaces": {"store": {"kind": "store"} | request}}


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise UsageError(f"{path}: no such file. `ragcanary init` writes a target file") from None
    except OSError as error:
        raise UsageError(f"{path}: can't read the target file: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: the file isn't UTF-8. Save it as UTF-8") from None
    if len(text) > MAX_BYTES:
        raise UsageError(f"{path}: too large for a target file, whose limit is 256 KB")
    return text
