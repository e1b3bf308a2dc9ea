"""One process of the service. A crash must be safe, so it needs no orderly shutdown."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import threading
from multiprocessing.connection import Connection

import uvicorn
from sqlalchemy.exc import ArgumentError, DBAPIError

from ragcanary.reference_impl.api.app import create_app
from ragcanary.reference_impl.errors import CannotStart, Outage, Rejected
from ragcanary.reference_impl.settings import Settings
from ragcanary.reference_impl.stack import Build, Stack


def run(
    settings: Settings,
    build: Build | None,
    listener: socket.socket | None,
    worker_name: str | None,
    report: Connection,
) -> None:
    """Serve on `listener` and work as `worker_name`. Sends None when ready, or what went wrong."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the supervisor
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        stack = (build or Stack)(settings)
    except ImportError as error:
        report.send(f"these settings need {error.name}: pip install 'ragcanary[reference]'")
        return
    except DBAPIError as error:
        report.send(f"the database can't be opened: {str(error.orig).splitlines()[0]}")
        return
    except (CannotStart, Outage, Rejected, ArgumentError, OSError) as error:
        report.send(str(error))
        return
    gc.freeze()  # collections would walk all that was imported, and stall the requests
    if worker_name:
        stack.start_working(worker_name)
    if listener:
        # An access log would hold ids and queries. Ours is in `records`.
        config = uvicorn.Config(
            create_app(stack),
            access_log=False,
            log_level="warning",
            proxy_headers=False,
            timeout_keep_alive=75,
        )
        report.send(None)
        uvicorn.Server(config).run([listener])
    else:
        report.send(None)
        threading.Event().wait()


def _end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os._exit(0)
