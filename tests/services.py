"""Real servers for tests, each on a free loopback port with its data in a temporary folder."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis

from examples.process import free_port


@contextmanager
def workspace():
    """A folder for a server, and the `subprocess` options that run it there, never as root."""
    with tempfile.TemporaryDirectory(prefix="ragcanary-") as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        yield Path(folder), options


@contextmanager
def running(command, ready, *, stop=signal.SIGTERM, patience=120, **options):
    """Run a server, from the moment that `ready()` stops raising to the end of the block."""
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as process,
    ):
        try:
            deadline = time.monotonic() + patience
            while True:
                try:
                    ready()
                    break
                except Exception as error:
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise RuntimeError(f"{command[0]} didn't start:\n{log.read()}") from error
                    time.sleep(0.05)
            yield process
        finally:
            process.send_signal(stop)


@contextmanager
def postgres(programs=None):
    """Yield the SQLAlchemy URL of an empty database. `programs` is the folder of `initdb`."""
    folders = [programs] if programs else sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]
    initdb = shutil.which("initdb", path=os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
    if not initdb:
        pytest.skip("PostgreSQL isn't installed")
    port = free_port()
    address = f"postgres@127.0.0.1:{port}/postgres"
    with workspace() as (folder, options):
        create = [initdb, "-D", folder, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*create, "--no-locale"], check=True, capture_output=True, **options)
        serve = [Path(initdb).with_name("postgres"), "-D", folder, "-k", folder, "-F"]
        with running(
            [*serve, "-h", "127.0.0.1", "-p", str(port)],
            lambda: psycopg.connect(f"postgresql://{address}").close(),
            stop=signal.SIGINT,  # doesn't wait for clients to leave
            **options,
        ):
            yield f"postgresql+psycopg://{address}"


@contextmanager
def redis_server(*arguments, port=None):
    """Yield the URL of an empty server. Give the same `port` again to bring one back."""
    if not shutil.which("redis-server"):
        pytest.skip("Redis isn't installed")
    port = port or free_port()

    def ready():
        with redis.Redis("127.0.0.1", port, retry=None) as client:
            try:
                client.ping()
            except redis.AuthenticationError:
                return

    serve = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with workspace() as (_, options), running([*serve, *arguments], ready, **options):
        yield f"redis://127.0.0.1:{port}/0"
