"""The baseline: an MCP server with rank-bm25's Okapi over the same stems as ours, and nothing else."""

import json
import sys

from rank_bm25 import BM25Okapi

from pmb_lsp.recall.words import search_terms


class Store:
    def __init__(self) -> None:
        self.texts: list[str] = []

    def record_batch(self, items: list[dict[str, str]]) -> object:
        self.texts += [item["content"] for item in items]
        self.index = BM25Okapi([search_terms(text) for text in self.texts])
        return {"ok": True}

    def recall(self, query: str, top_k: int = 5) -> object:
        best = self.index.get_top_n(search_terms(query), self.texts, top_k)
        return {"results": [{"content": text} for text in best]}


def main() -> None:
    store = Store()
    for request in map(json.loads, sys.stdin):
        result = {}
        if request["method"] == "tools/call":
            answer = getattr(store, request["params"]["name"])(**request["params"]["arguments"])
            result = {"content": [{"type": "text", "text": json.dumps(answer)}]}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


if __name__ == "__main__":
    main()
