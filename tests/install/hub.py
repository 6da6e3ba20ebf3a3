"""A model hub on loopback. It serves the tests' own copy of the model, so nothing is downloaded twice."""

import threading
import zlib
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.machine import HUB_CACHE


@contextmanager
def hub_with(model):
    """Yields its address."""
    files = HUB_CACHE / f"models--{model.name.replace('/', '--')}" / "snapshots" / model.revision

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(files / path.removeprefix(f"/{model.name}/resolve/{model.revision}/").lstrip("/"))

        def end_headers(self):
            self.send_header("X-Repo-Commit", model.revision)
            self.send_header("ETag", f'"{zlib.crc32(self.path.encode()):x}"')
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
