"""Runs the whole service from one data folder."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from ragcanary.reference_impl.errors import CannotStart
from ragcanary.reference_impl.folder import generated_tokens, write_target
from ragcanary.reference_impl.settings import Settings
from ragcanary.reference_impl.supervisor import Supervisor

if TYPE_CHECKING:
    from ragcanary.reference_impl.stack import Stack


def serve(port: int, data: Path, build: "Callable[[Settings], Stack] | None" = None) -> None:
    """Serve on loopback, with drills, until interrupted. DATA/target.yaml appears when ready."""
    settings = Settings.from_environment(data=data.absolute(), drills=True)
    target = data / "target.yaml"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _sole_use_of(data), _listen(port) as listener:
        target.unlink(missing_ok=True)
        if not settings.tokens:
            tokens = generated_tokens(data)
            settings = Settings.from_environment(data=settings.data, drills=True, tokens=tokens)
        with closing(Supervisor(settings, listener, build)) as supervisor:
            supervisor.start()
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            write_target(target, settings, url)
            print(f"The reference stack is at {url}, and its API is described at {url}/docs")
            print(f"Certify it with: ragcanary run {target}", flush=True)
            supervisor.watch()


@contextmanager
def _sole_use_of(data: Path) -> Iterator[None]:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(data / "serve.lock").acquire(timeout=1)
    except Timeout:
        raise CannotStart(f"another server is using {data}. Choose another --data.") from None
    except OSError as error:
        raise CannotStart(f"{data} can't be the data folder: {error.strerror}.") from None
    with lock:
        yield


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError:
        raise CannotStart(f"port {port} is taken or reserved. Try --port 0.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
