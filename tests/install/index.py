"""A package index on loopback, and tiny wheels to put on it."""

import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def write_wheel(folder, name, *, requires=None, also=(), version="1.0", tag="py3-none-any"):
    """Its program imports the one that it `requires`, and prints "it runs"."""
    about = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"import {requires or 'sys'}\ndef main(): print('it runs')\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {each}\n" for each in filter(None, [requires, *also])),
        f"{about}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name.replace('_', '-')} = {name}:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    wheel = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return wheel


class Index(ThreadingHTTPServer):
    """Serves its packages at /simple, and notes what it is asked. It answers only while `open` is set."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.asked, self.open = [], threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add(self, name, **options):
        (self.folder / "simple" / name).mkdir(parents=True)
        write_wheel(self.folder / "simple" / name, name.replace("-", "_"), **options)

    def server_close(self):
        self.open.set()
        self.shutdown()
        super().server_close()


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, request, address, index):
        super().__init__(request, address, index, directory=index.folder)

    def send_head(self):
        self.server.asked.append(self.path)
        self.server.open.wait()
        return super().send_head()

    def log_message(self, *_):
        """`asked` is the log."""
