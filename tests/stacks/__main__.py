"""Serve one stack until it is interrupted. GET /_state tells what it was sent and still holds."""

import argparse
from contextlib import suppress
from pathlib import Path

from tests.stacks.catalogue import STACKS
from tests.stacks.serving import LAG, serving

parser = argparse.ArgumentParser(prog="python -m tests.stacks", description=__doc__)
parser.add_argument("name", choices=STACKS, metavar="NAME", help=", ".join(STACKS))
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--target", type=Path, required=True, help="the target file to write")
parser.add_argument("--lag", type=float, default=LAG, help="seconds until a change is indexed")
parser.add_argument("--hold", help="such as 2s")
options = parser.parse_args()

deadlines = {"hold": options.hold} if options.hold else {}
with (
    serving(
        options.name, options.target, lag=options.lag, port=options.port, deadlines=deadlines
    ) as stack,
    suppress(KeyboardInterrupt),
):
    print(stack.url, flush=True)
    stack.closed.wait()
