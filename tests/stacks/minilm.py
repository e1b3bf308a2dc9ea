"""A sound stack that ranks by a real embedding model, among 2,000 chunks of other text."""

from functools import cache

from tests.stacks.index import Document
from tests.stacks.stack import Stack

MODEL = "Xenova/all-MiniLM-L6-v2"


def load_embedder():
    import numpy
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    @cache
    def embed(text):
        ids = numpy.array([tokenizer.encode(text, padding=None, truncation=None).ids[:256]])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)

    return embed


def unrelated_texts(count):
    """From Faker, as the canaries are, so that they compete for the same words."""
    from faker import Faker

    faker = Faker()
    faker.seed_instance(0)
    for _ in range(count):
        yield f"{faker.catch_phrase()}. {faker.company()} will {faker.bs()}. {faker.paragraph()}"


class MiniLM(Stack):
    top_k = 3

    def start(self):
        super().start()
        self.embed = load_embedder()
        for number, text in enumerate(unrelated_texts(2000)):
            self.embed(text)
            self.apply(("acme", f"memo-{number}"), Document("Memo", text, tuple(self.tenants)))

    def serve(self, request):
        for text in self.chunker(request.values.get("body", "")):
            self.embed(text)  # before the lock is taken, so that reads go on meanwhile
        return super().serve(request)

    def retrieve(self, request):
        if request.resource == "search":
            return super().retrieve(request)
        asked = self.embed(request.query)
        readable = [
            chunk
            for chunks in self.index.chunks.values()
            for chunk in chunks
            if chunk.document.shows_to(request.user)
        ]
        return sorted(readable, key=lambda chunk: -(self.embed(chunk.text) @ asked))[: self.top_k]

    def deadlines(self):
        return {"ingest": 60, "block": 10, "purge": 10, "hold": 1}
