"""Loading a target file, and working what it offers by hand."""

import json
from contextlib import contextmanager

from ragcanary.adapters.port import Read
from ragcanary.adapters.testing import Bench, DirectLine
from ragcanary.target.load import load_target


@contextmanager
def loaded(folder, stack, **keys):
    path = folder / "target.yaml"
    path.write_text(json.dumps({"stack": stack} | keys, indent=1), encoding="utf-8")
    offer = load_target(path).stack
    try:
        yield Bench(offer)
    finally:
        offer.close()


def planted(bench, id_ending=""):
    sample = bench.sample(id_ending)
    bench.call("put", sample)
    return sample


def showing(bench, sample):
    return {name for name, surface in bench.surfaces.items() if bench.shows(surface, sample)}


def read(surface, **probe):
    return surface.read(Read(**probe), DirectLine(patience=0))
