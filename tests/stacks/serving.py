"""Serve a stack and write its target file."""

from contextlib import contextmanager

from ruamel.yaml import YAML

from tests.stacks.catalogue import STACKS
from tests.stacks.wire import listening

LAG = 0.3


@contextmanager
def serving(name, target_file, /, *, lag=LAG, port=0, **keys):
    """Give the running stack. `keys` are laid over those of its target file."""
    target_file.parent.mkdir(parents=True, exist_ok=True)
    stack = STACKS[name](target_file.parent.resolve(), lag)
    with stack.resources, listening(stack.receive, port) as url:
        stack.url, stack.target_file = url, target_file
        YAML().dump(merged(stack.target(url), keys), target_file)
        try:
            yield stack
        finally:
            stack.closed.set()


def merged(base, over):
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}
