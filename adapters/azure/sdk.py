"""How Azure's clients are set up, and what their errors mean."""

from collections.abc import Callable
from typing import Any

from azure.core.exceptions import AzureError, HttpResponseError, ServiceRequestError

from ragcanary.adapters.errors import CallError, Unreachable
from ragcanary.adapters.port import T
from ragcanary.adapters.statuses import status_error


def client_options(timeout: float) -> dict[str, Any]:
    return {
        "retry_total": 0,
        "permit_redirects": False,  # the key would go along
        "connection_timeout": timeout,
        "read_timeout": timeout,
    }


def translated(request: Callable[[], T], missing: str = "") -> Callable[[], T]:
    """`request`, raising our errors. `missing` says what to check after a 404."""

    def call() -> T:
        try:
            return request()
        except ServiceRequestError as error:
            raise Unreachable("No connection to Azure", detail=str(error)) from error
        except HttpResponseError as error:
            reply: Any = error.response
            if reply is None or reply.status_code < 300:
                raise CallError("Azure's reply is malformed", detail=str(error)) from error
            raise status_error(
                "Azure", reply.status_code, reply.headers, detail=str(error), missing=missing
            ) from error
        except AzureError as error:
            raise CallError(f"No reply from Azure: {type(error).__name__}") from error
        except (ValueError, TypeError, AttributeError) as error:  # from the SDK's parsing
            raise CallError("Azure's reply is malformed", detail=str(error)) from error

    return call
