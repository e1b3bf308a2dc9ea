"""For load balancers and Prometheus."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ragcanary.reference_impl.api.inputs import Operator
from ragcanary.reference_impl.metrics import Metrics
from ragcanary.reference_impl.stack import Stack


def routes(stack: Stack) -> APIRouter:
    router = APIRouter(tags=["monitoring"])

    @router.get("/health", status_code=204)
    async def health() -> None:
        """Answers once the process has started."""

    @router.get("/metrics")
    def metrics(user: Operator) -> Response:
        text = generate_latest(Metrics(stack.database, stack.indexes, user.tenant))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    return router
