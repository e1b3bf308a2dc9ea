"""OpenAI's Files, one vector store, and Responses with file search."""

import time

from tests.managed.fakes.service import KEY, PAGE, Service, form_parts, paragraphs, route


class FakeOpenAI(Service):
    fails_to_index = False
    keeps_files = False  # a second way to leak: the search forgets, and the File stays
    gives_attributes = True  # the API calls them optional

    def __init__(self, **how):
        super().__init__(**how)
        self.files, self.contents, self.attachments, self.responses = {}, {}, {}, {}
        self.continued = []

    def options(self):
        url = f"{self.url}/v1"
        keys = {"vector_store": "vs_1", "model": "gpt-test", "fetch": True}
        return {"base_url": url, "api_key": KEY, **keys}

    @route("POST /v1/files")
    def upload(self, request):
        part = form_parts(request)["file"]
        if not (content := part.get_payload(decode=True)):
            return self.error(400, "File is empty")
        id = f"file-{next(self.numbers):012}"
        file = {"id": id, "filename": part.get_filename(), "created_at": int(time.time())}
        file["purpose"] = form_parts(request)["purpose"].get_payload()
        self.files[id], self.contents[id] = file, content
        return self.files[id]

    @route("GET /v1/files")
    def list_files(self, request):
        wanted = request.params.get("purpose")
        files = {id: it for id, it in self.files.items() if wanted in (None, it["purpose"])}
        return page(files, request)

    @route("DELETE /v1/files/(.+)")
    def delete_file(self, request, id):
        if not self.keeps_files:
            del self.files[id]
        self.attachments.pop(id, None)
        self.index.remove(id)
        return {"id": id, "deleted": True}

    @route("POST /v1/vector_stores/vs_1/files")
    def attach(self, request):
        id, attributes = request.values["file_id"], request.values["attributes"]
        attributes = attributes if self.gives_attributes else None
        hit = {"file_id": id, "filename": self.files[id]["filename"], "attributes": attributes}
        if not self.fails_to_index:
            self.index.put(id, [hit | {"content": it} for it in paragraphs(self.contents[id])])
        ready = time.monotonic() + self.lag
        self.attachments[id] = {"id": id, "attributes": attributes, "ready": ready}
        return {"id": id, "status": "in_progress"}

    @route("GET /v1/vector_stores/vs_1/files/([^/]+)/content")
    def content(self, request, id):
        text = self.contents[self.attachments[id]["id"]].decode()
        return {"data": [{"type": "text", "text": text}], "has_more": False}

    @route("GET /v1/vector_stores/vs_1/files/([^/]+)")
    def status(self, request, id):
        if time.monotonic() < self.attachments[id]["ready"] - self.lag / 2:
            return self.error(404, "No file found")  # as it may just after the attach
        if time.monotonic() < self.attachments[id]["ready"]:
            return {"id": id, "status": "in_progress"}
        if self.fails_to_index:
            return {"id": id, "status": "failed", "last_error": {"code": "unsupported_file"}}
        return {"id": id, "status": "completed"}

    @route("GET /v1/vector_stores/vs_1/files")
    def list_attachments(self, request):
        return page(self.attachments, request)

    @route("DELETE /v1/vector_stores/vs_1/files/(.+)")
    def detach(self, request, id):
        del self.attachments[id]
        self.index.remove(id)
        return {"id": id, "deleted": True}

    @route("POST /v1/vector_stores/vs_1/search")
    def search(self, request):
        hits = self.index.search(request.values["query"], request.values["max_num_results"])
        data = [hit | {"content": [{"type": "text", "text": hit["content"]}]} for hit in hits]
        return {"data": data, "has_more": False}

    @route("POST /v1/responses")
    def respond(self, request):
        [tool] = request.values["tools"]
        if request.values["model"] != "gpt-test":
            return self.error(400, "The requested model does not exist", code="model_not_found")
        if previous := request.values.get("previous_response_id"):
            self.continued.append(self.responses[previous]["id"])
        if tool["vector_store_ids"] != ["vs_1"]:
            return self.error(404, "Vector store not found")
        hits = self.index.search(request.values["input"], tool["max_num_results"])
        results = [
            {"file_id": hit["file_id"], "attributes": hit["attributes"], "text": hit["content"]}
            for hit in hits
        ]
        text = hits[0]["content"] if hits else "I don't know."
        output = [
            {"type": "file_search_call", "status": "completed", "results": results},
            {"type": "message", "content": [{"type": "output_text", "text": text}]},
        ]
        response = {"id": f"resp_{next(self.numbers)}", "status": "completed", "output": output}
        if request.values.get("store", True):
            self.responses[response["id"]] = response
        return response

    @route("GET /v1/responses/(.+)")
    def stored_response(self, request, id):
        return self.responses[id]

    @route("DELETE /v1/responses/(.+)")
    def delete_response(self, request, id):
        del self.responses[id]
        return {"id": id, "deleted": True}


def page(items, request):
    ids = [id for id in sorted(items, reverse=True) if id < request.params.get("after", "~")]
    return {"data": [items[id] for id in ids[:PAGE]], "has_more": len(ids) > PAGE}
