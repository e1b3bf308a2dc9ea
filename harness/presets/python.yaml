# A Python class of your own, with put, delete and at least one surface.
#
# Save this as my_stack.py beside this file, and replace the bodies with calls to your stack:
#
#     class MyStack:
#         def __init__(self, top_k: int):
#             self.top_k = top_k
#             self.texts = {}
#
#         def put(self, doc):
#             self.texts[doc.id] = f"{doc.title}\n\n{doc.text}"
#
#         def delete(self, doc):
#             self.texts.pop(doc.id, None)
#
#         def keyword(self, query):  # or semantic, or answer
#             chunks = [chunk for text in self.texts.values() for chunk in text.split("\n\n")]
#             chunks.sort(key=lambda chunk: -sum(word in chunk for word in query.split()))
#             return chunks[: self.top_k]
#
#         def store(self):  # everything that the stack holds
#             return self.texts
#
# Let errors be raised: an empty result would look like a successful delete.
name: my-stack

deadlines: {ingest: 30s, block: 10s, purge: 60s, hold: 2s}

stack:
  adapter: "my_stack:MyStack"
  top_k: 10   # the other keys are its arguments
