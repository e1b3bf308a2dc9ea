"""An OpenSearch index."""

import opensearchpy

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.stores.search_index import Access, SearchIndex, SearchStore


class _Index(SearchIndex):
    product = "OpenSearch"

    def connect(self, access: Access) -> opensearchpy.OpenSearch:
        return opensearchpy.OpenSearch(
            access.url,
            headers={"Authorization": f"ApiKey {access.api_key}"} if access.api_key else None,
            http_auth=access.login,
            ca_certs=access.ca_file,
            timeout=access.timeout,
            max_retries=0,
            pool_maxsize=16,
        )

    def explain(self, error: Exception) -> CallError | None:
        match error:
            case opensearchpy.TransportError(status_code=int(status)):
                return self.refusal(status, {}, error)
            case opensearchpy.ConnectionError(status_code="N/A"):  # "TIMEOUT" leaves it unknown
                return self.unreachable()
        return None


class OpenSearchStore(SearchStore):
    index_type = _Index
