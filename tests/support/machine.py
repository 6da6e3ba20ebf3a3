"""A user's machine in a scratch folder: a home, projects, and the processes started in them."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from pmb_lsp.rpc.address import Address
from pmb_lsp.rpc.wire import Channel, result_of
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.registry import find_store
from tests.support.agent import BareAgent, SdkAgent
from tests.support.editor import Editor
from tests.support.hooked import Hooked
from tests.support.jsonrpc import DEADLINE

REPOSITORY = Path(__file__).resolve().parents[2]
SAMPLE = REPOSITORY / "tests" / "story" / "sample"
PMB_LSP = str(Path(sysconfig.get_path("scripts"), "pmb-lsp.exe" if os.name == "nt" else "pmb-lsp"))
MODEL_CACHE = {
    "PMB_LSP_CACHE": str(REPOSITORY / ".cache" / "pmb-lsp"),
    "HF_HOME": str(REPOSITORY / ".cache" / "huggingface"),
}
HUB_CACHE = Path(MODEL_CACHE["HF_HOME"], "hub")
MODEL_FILES = (
    *("config.json", "1_Pooling/config.json", "sentence_bert_config.json", "modules.json"),
    *("tokenizer_config.json", "sentencepiece.bpe.model", "model.safetensors"),
)
# What would make a test's command an agent's, or lead it out of its scratch folder.
_NOT_INHERITED = (
    "CLAUDE",
    "CONTINUE_GLOBAL_DIR",
    "CODEX_",
    "GEMINI_CLI",
    "OPENCODE",
    "CURSOR_AGENT",
    "COPILOT_",
    "WINDSURF_CASCADE_TERMINAL",
    "AGENT_CONTEXT_OUT",
    "CLINE_",
    "GOOSE_",
    "AUGMENT_",
    "ANTIGRAVITY_",
    "AI_AGENT",
    "GIT_",
    "MAKE",
    "MFLAGS",
    "XDG_",
    "PYTEST_",
)


def profile_in(folder):
    """The variables that make a folder the user's own."""
    windows = {"USERPROFILE": "", "APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}
    places = {"HOME": ""} | (windows if os.name == "nt" else {})
    return {name: str(folder / place) for name, place in places.items()}


def eventually(condition, explain=lambda: "it never happened"):
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        process = psutil.Process(pid)  # its files stay locked until its last thread has ended
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def _engines_in(folder):
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if "pmb_lsp.daemon" in (arguments := process.info["cmdline"] or [])
        and any(argument.startswith(f"{folder}{os.sep}") for argument in arguments)
    ]


class Machine:
    def __init__(self, folder, *, model=False, own_cache=False, program=PMB_LSP):
        """With `own_cache`, models go where the product normally keeps them."""
        self.folder = folder.resolve()
        self.home = self.folder / "home"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self.env |= {"PMB_LSP_HOME": str(self.home), "PYTHONDONTWRITEBYTECODE": "1"}
        if own_cache:
            self.env |= {name: value for name, value in os.environ.items() if name == "XDG_CACHE_HOME"}
        else:
            self.env |= profile_in(self.folder / "user") | MODEL_CACHE
        self.program = program
        self.clients = []
        self.home.mkdir(parents=True, mode=0o700)
        if not model:
            (self.home / "config.toml").write_text("[model]\nenabled = false\n")

    def project(self, name="ledgerly", *, git=True):
        project = Project(self, self.folder / name)
        shutil.copytree(SAMPLE, project.root, ignore=shutil.ignore_patterns("__pycache__", ".*_cache"))
        if git:
            project.git("init", "-q")
            project.git("add", ".")
            project.git("commit", "-qm", f"Start {name}")
        return project

    def run(self, arguments, cwd, env, **options):
        options = {"capture_output": True, "text": True, "timeout": 1800} | options
        options.setdefault("encoding", "utf-8" if options["text"] else None)
        return subprocess.run([self.program, *arguments], cwd=cwd, env=self.env | env, **options)

    def server(self, name, cwd):
        """What an `RpcProcess` starts for `pmb-lsp mcp` or `pmb-lsp serve`."""
        return [self.program, name]

    def kill(self, pid):
        psutil.Process(pid).kill()
        eventually(lambda: is_gone(pid))

    def on_startup(self, code):
        """The environment in which every Python process runs this code first."""
        folder = self.folder / "startup"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(code)
        return {"PYTHONPATH": str(folder)}

    def engines(self):
        return _engines_in(self.folder)

    def close(self):
        for client in self.clients:
            client.close()
        for engine in _engines_in(self.folder):
            with suppress(psutil.NoSuchProcess):  # it may be leaving already
                engine.terminate()
                eventually(lambda pid=engine.pid: is_gone(pid))


class Project:
    def __init__(self, machine, root):
        self.machine = machine
        self.root = root

    def at(self, folder):
        return Project(self.machine, self.root / folder)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text if isinstance(text, bytes) else text.encode())

    def git(self, *arguments):
        identity = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=self.root, env=self.machine.env, input="", encoding="utf-8"
        )

    def run(self, *arguments, env=None, **options):
        return self.machine.run(arguments, self.root, env or {}, **options)

    def printed(self, *arguments, env=None):
        finished = self.run(*arguments, env=env)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    def ask(self, *arguments, env=None):
        return json.loads(self.printed(*arguments, "--json", env=env))

    def refusal(self, *arguments, env=None):
        finished = self.run(*arguments, env=env)
        assert finished.returncode != 0, finished.stdout
        assert "Traceback" not in finished.stderr, finished.stderr
        return finished.stderr

    def remember(self, text, anchor=None):
        return self.ask("remember", text, *(["--at", anchor] if anchor else []))["id"]

    def contents(self):
        return [memory["content"] for memory in self.ask("list")]

    def pytest(self):
        return self.run("run", "--", sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")

    def agent(self, name="test-agent", **options):
        return self._client(
            BareAgent(self.machine.server("mcp", self.root), self.machine.env, self.root, name, **options)
        )

    def sdk_agent(self, name="test-agent", **options):
        return self._client(
            SdkAgent([self.machine.program, "mcp"], self.machine.env, self.root, name, **options)
        )

    def hooked(self):
        return Hooked(self)

    def impact_of(self, lesson_id):
        return next(row for row in self.ask("impact")["lessons"] if row["lesson_ulid"] == lesson_id)

    def editor(self, *other_projects, **options):
        folders = [project.root for project in (self, *other_projects)]
        server = self.machine.server("serve", self.root)
        return self._client(Editor(server, self.machine.env, folders, **options))

    @property
    def store(self):
        return Path(self.ask("status")["store"])

    def query(self, sql, database=None):
        with closing(sqlite3.connect(database or self.store / "memory.sqlite")) as connection:
            return connection.execute(sql).fetchall()

    def channel(self, author="person"):
        """Straight to the running engine, as a front end would connect."""
        store = find_store(self.machine.home, find_checkout(self.root))
        address = Address.read(store.address)
        channel = Channel(address.dial())
        hello = {"purpose": "api", "checkout": str(self.root), "author": author, "conversation": None}
        channel.socket.settimeout(DEADLINE)
        channel.send({"token": address.token, **hello})
        result_of(channel.receive())
        return channel

    def kill_engine(self, pid=None):
        pid = pid or self.ask("status")["pid"]
        self.machine.kill(pid)
        return pid

    def _client(self, client):
        self.machine.clients.append(client)
        return client
