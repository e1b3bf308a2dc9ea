"""The TLS settings of requests for which the target file gives none."""

from functools import cache
from ssl import SSLContext


@cache  # loading the certificates takes longer than a request
def usual_tls() -> SSLContext:
    import httpx  # slow to import

    return httpx.create_ssl_context()
