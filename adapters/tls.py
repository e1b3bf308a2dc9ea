"""The TLS settings of requests for which the target file gives none."""

from functools import cache

import httpx

usual_tls = cache(httpx.create_ssl_context)  # loading the certificates takes longer than a request
