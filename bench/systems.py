"""The systems that are compared, each behind MCP with its default settings and a scratch home."""

import itertools
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from pmb_lsp.vectors.model import Model
from pmb_lsp.workspace.settings import Settings
from tests.support import jsonrpc
from tests.support.agent import BareAgent
from tests.support.machine import REPOSITORY, Machine

PEER = "pmb-ai==1.2.3"
CACHE = REPOSITORY / ".cache" / "bench"
MODEL = Model(os.environ.get("BENCH_MODEL") or Settings().model_name, "onnx")
_BATCH = 500
_FOREIGN_WORD = "деньги"
_IDLE_SHARE = 0.03
# What the peer needs to reach the model hub. It gets nothing else of this environment.
_PASSED_ON = (
    "PATH",
    "HF_HUB_",
    "HF_ENDPOINT",
    "SSL_",
    "REQUESTS_CA_",
    "HTTP",
    "http",
    "NO_PROXY",
    "no_proxy",
    "OMP_",
)

jsonrpc.DEADLINE = 600  # the peer's first answer downloads a model


class System:
    name: str
    agent: BareAgent

    def __init__(self, folder: Path) -> None:
        self.machine = Machine(folder, model=True)
        self.project = self.machine.project()
        self.start()

    @classmethod
    @contextmanager
    def running(cls) -> Iterator["System"]:
        with tempfile.TemporaryDirectory() as folder:
            system = cls(Path(folder))
            try:
                yield system
            finally:
                system.stop()

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        self.agent.close()

    def settle(self) -> None:
        """Return when all that was written is indexed."""

    def await_meaning(self) -> None:
        """Ask until there is an answer that words alone could not give."""
        for attempt in itertools.count():
            answer = self.agent.call("recall", query=_FOREIGN_WORD + "!" * attempt)
            if any(result["signals"]["vector"] for result in answer["results"]):
                return
            time.sleep(0.05 if attempt < 100 else 1)

    def processes(self) -> list[psutil.Process]:
        server = psutil.Process(self.agent.process.pid)
        return [server, *server.children(recursive=True)]

    def fill(self, items: list[dict[str, str]]) -> None:
        for start in range(0, len(items), _BATCH):
            assert self.agent.call("record_batch", items=items[start : start + _BATCH])["ok"]
        self.settle()

    def recall(self, query: str, top_k: int = 5) -> list[str]:
        return [each["content"] for each in self.agent.call("recall", query=query, top_k=top_k)["results"]]


class Ours(System):
    name = "pmb-lsp"

    def start(self) -> None:
        (self.machine.home / "config.toml").write_text(f"[model]\nname = '{MODEL.name}'\n")
        self.agent = self.project.agent()

    def stop(self) -> None:
        self.machine.close()
        self.machine.clients.clear()

    def settle(self) -> None:
        assert self.project.ask("warmup")["semantic"]

    def processes(self) -> list[psutil.Process]:
        helpers = [child for engine in self.machine.engines() for child in engine.children(recursive=True)]
        return list({*super().processes(), *self.machine.engines(), *helpers})


class PlainBm25(System):
    name = "Plain BM25"

    def start(self) -> None:
        command = [sys.executable, str(Path(__file__).with_name("plain_bm25.py"))]
        self.agent = BareAgent(command, self.machine.env, self.project.root, "bench")


class Peer(System):
    name = "pmb-ai"

    def start(self) -> None:
        env = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
        env |= {"HOME": str(self.machine.home), "HF_HOME": str(CACHE / "peer-models")}
        env |= {"FASTMCP_CHECK_FOR_UPDATES": "off"}
        self.agent = BareAgent([_installed_peer()], env, self.project.root, "bench", subprocess.DEVNULL)

    def settle(self) -> None:
        """It acknowledges a write before storing it, and embeds later still, so wait until it is idle."""
        self.await_meaning()
        while True:
            before = cpu_seconds(self)
            time.sleep(3)
            if cpu_seconds(self) - before < 3 * _IDLE_SHARE and not self._unwritten():
                return

    def _unwritten(self) -> int:
        [database] = self.machine.home.glob(".pmb/workspaces/*/events.sqlite")
        with closing(sqlite3.connect(database)) as connection:
            waiting = "SELECT count(*) FROM write_outbox WHERE status IN ('pending', 'processing')"
            return connection.execute(waiting).fetchone()[0]


def cpu_seconds(system: System) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in system.processes())


def resident_mib(system: System) -> float:
    return sum(process.memory_info().rss for process in system.processes()) / 2**20


def _installed_peer() -> str:
    folder = CACHE / "peer"
    if not (server := folder / "bin" / "pmb-mcp").exists():
        print(f"Installing {PEER} into {folder}; it takes several gigabytes.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", PEER], check=True)
    return str(server)
