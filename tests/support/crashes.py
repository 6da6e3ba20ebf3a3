"""Kills the engine and its front ends under load, then checks the stores against what was acknowledged.

Every write carries a token of its own: a new memory's text, a correction's reason, or a test's name.
The seed fixes whom the kills hit, the pauses before them and each writer's choices, but not the scheduler.
"""

import itertools
import json
import queue
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pmb_lsp.rpc.address import Address
from pmb_lsp.store.database import FORMAT, Database
from pmb_lsp.store.foreign import read_only
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.registry import open_store
from tests.support.agent import ToolError
from tests.support.formats import create_released_store
from tests.support.jsonrpc import DEADLINE, RpcError
from tests.support.machine import PMB_LSP, eventually, is_gone

_TOKEN = re.compile(r"token_[a-z]+_\d+")
# The longest pause before a kill, in seconds: about as long as what it is to interrupt.
_PAUSES = {"terminal": 0.4, "hook": 0.1, "starting engine": 0.8, "reindexing engine": 2.5}
_USUAL_PAUSE = 0.06
_SECONDS_BETWEEN_WRITES = 0.4  # but none just before a kill
# What a writer may be told when the engine is killed at each of its attempts.
_GAVE_UP = "the engine keeps stopping"

# Engines with a fault put in, to show that the audit can fail.
COMMITS_ONLY_AT_EXIT = """
import sys
if "pmb_lsp.daemon" in sys.orig_argv:
    from pmb_lsp.store.database import Database
    execute, close = Database.execute, Database.close
    def lazily(self, sql, *values):
        if sql in ("COMMIT", "ROLLBACK") or (sql == "BEGIN IMMEDIATE" and self._connection.in_transaction):
            return []
        return execute(self, sql, *values)
    Database.execute = lazily
    Database.close = lambda self: (self._connection.commit(), close(self))
"""
KEEPS_NO_RECEIPTS = """
import sys, time
if "pmb_lsp.daemon" in sys.orig_argv:
    from pmb_lsp.store.database import Database
    once = Database.once
    Database.once = lambda self, key, write: (once(self, None, write), key and time.sleep(0.02))[0]
"""


@dataclass
class Tally:
    kills: Counter = field(default_factory=Counter)
    acknowledged: set = field(default_factory=set)
    cut_short: int = 0
    lost: list = field(default_factory=list)
    doubled: list = field(default_factory=list)
    faults: list = field(default_factory=list)


class CutShortError(Exception):
    """No answer came, so the write may have been made or not."""


class Writer:
    """Records and corrects memories of its own, through one kind of front end."""

    def __init__(self, project, seed):
        self.project = project
        self.name = type(self).__name__.lower()
        self.chance = random.Random(f"{seed}/{self.name}")
        self.process = None
        self.killed = set()
        self.scopes = {}  # of its memories

    def write(self, token):
        if not self.scopes or self.chance.random() < 0.4:
            scope = self.chance.choice(["project", "project", "user"])
            self.scopes[self.record(f"Mind {token}", scope)] = scope
        else:
            self.correct(self.chance.choice(list(self.scopes)), token)

    def kill(self):
        """False if it has no process at this moment."""
        if (process := self.process) is None or process.poll() is not None or process in self.killed:
            return False
        self.killed.add(process)
        process.kill()
        return True

    def run(self, *arguments, given="", env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = self.project.machine.env | (env or {})
        with subprocess.Popen(
            [PMB_LSP, *arguments], cwd=self.project.root, env=env, text=True, **pipes
        ) as ran:
            self.process = ran
            printed, complaint = ran.communicate(given, timeout=5 * DEADLINE)
        if (ran.returncode < 0 and ran in self.killed) or _GAVE_UP in complaint:
            raise CutShortError
        assert ran.returncode == 0, complaint
        return printed, complaint


class Terminal(Writer):
    def record(self, text, scope):
        return json.loads(self.run("remember", text, "--scope", scope, "--json")[0])["id"]

    def correct(self, memory_id, token):
        self.run("edit", memory_id, "--text", f"Reworded {self.chance.random()}", "--why", token)


class Hook(Writer):
    def write(self, token):
        event = {
            "hook_event_name": "PostToolUse",
            "session_id": "crashes",
            "prompt_id": token,
            "tool_name": "Bash",
            "tool_use_id": token,
            "tool_input": {"command": f"pytest tests/{token}.py"},
            "tool_response": {"stdout": "1 passed in 0.01s"},
        }
        patient = {"PMB_LSP_HOOK_SECONDS": str(DEADLINE)}
        _, complaint = self.run("hook", "claude-code", given=json.dumps(event), env=patient)
        assert not complaint, complaint


class Connected(Writer):
    client = None

    def write(self, token):
        if self.client is None or self.process in self.killed:
            self.client = self.connect()
            self.process = self.client.process
        try:
            super().write(token)
        except Exception as error:
            if self.process in self.killed or (
                isinstance(error, RpcError | ToolError) and _GAVE_UP in str(error)
            ):
                raise CutShortError from error
            raise


class Agent(Connected):
    def connect(self):
        while True:
            try:
                return self.project.agent(stderr=subprocess.DEVNULL)
            except RpcError as error:
                if _GAVE_UP not in str(error):
                    raise

    def record(self, text, scope):
        return self.client.record(None, type="goal", title=text, scope=scope)

    def correct(self, memory_id, token):
        self.client.call("update_goal", goal_ulid=memory_id, note=token)


class Editor(Connected):
    def connect(self):
        return self.project.editor(stderr=subprocess.DEVNULL)

    def record(self, text, scope):
        anchor = "ledgerly/money.py" if scope == "project" else None
        return self.client.command("pmb.remember", text=text, scope=scope, anchor=anchor)["id"]

    def correct(self, memory_id, token):
        self.client.command("pmb.edit", id=memory_id, text=f"Reworded {self.chance.random()}", why=token)
        if self.chance.random() < 0.5:  # a write to both files
            self.scopes[memory_id] = "user" if self.scopes[memory_id] == "project" else "project"
            self.client.command("pmb.move", id=memory_id, scope=self.scopes[memory_id])


class Crashes:
    def __init__(self, project, seed):
        self.project = project
        self.store = open_store(project.machine.home, find_checkout(project.root))
        self.tally = Tally()
        self.chance = random.Random(seed)
        self.writers = {w.name: w for w in (kind(project, seed) for kind in (Terminal, Hook, Agent, Editor))}
        self._numbers = itertools.count()
        self._written = Counter()
        self._rush = threading.Event()
        self._working = []
        self._restarts = 0
        self._over = False

    def interrupt_migrations(self, kills, memories):
        """From a store of the first release, whose memories count as acknowledged."""
        Database(self.store.user_database).close()  # the audit could not read one that is half made
        found, longest = None, 0.05
        for _ in range(kills):
            if found != 7:
                self._write_released_format(memories)
            before = self._backups()
            command = [sys.executable, "-P", "-m", "pmb_lsp.daemon", self.store.path]
            with subprocess.Popen(command, env=self.project.machine.env) as engine:
                try:
                    self._await(lambda before=before: self._backups() - before)
                    time.sleep(self.chance.uniform(0, longest))
                finally:
                    engine.kill()
            with read_only(self.store.database) as left:
                [(found,)] = left.execute("PRAGMA user_version")
            assert found in (7, FORMAT), f"a migration stopped at format {found}"
            self.tally.kills["migrating engine" if found == 7 else "engine just after a migration"] += 1
            longest *= 1.3 if found == 7 else 0.5
            self._audit_files()

    def interrupt_writers(self, victims):
        """Each is a writer's name, `engine`, `starting engine` or, with the model on, `reindexing engine`."""
        with ThreadPoolExecutor(len(self.writers)) as pool:
            self._working = [pool.submit(self._keep_writing, writer) for writer in self.writers.values()]
            try:
                for victim in victims:
                    self._kill(victim)
            finally:
                self._over = True
        for each in self._working:
            each.result()

    def audit(self):
        status = self.project.ask("warmup")  # which also takes in what hooks spooled
        if status["model"] != "off" and status["notice"]:
            self.tally.faults.append(status["notice"])
        listed = {each["id"] for each in self.project.ask("list")}
        recorded = {each for writer in self.writers.values() for each in writer.scopes}
        self.tally.faults += [f"{each} is not listed" for each in recorded - listed]
        self.project.ask("stop")
        self._audit_files()
        log = self.store.log.read_text(encoding="utf-8")
        self.tally.faults += re.findall(r"(?m)^\S+ \S+ \d+ ERROR .*", log)
        return self.tally

    def _audit_files(self):
        found, stores = Counter(), [self.store.database, self.store.user_database]
        for file in filter(Path.exists, [*stores, *self.store.path.glob("*.backup")]):
            with read_only(file) as database:
                checks = [
                    *database.execute("PRAGMA integrity_check"),
                    *database.execute("PRAGMA foreign_key_check"),
                ]
                self.tally.faults += [f"{file.name}: {row}" for row in checks if row != ("ok",)]
                if file.suffix == ".sqlite":
                    written = "SELECT iif(number = 1, content, reason) FROM revisions"
                    rows = database.execute(f"{written} UNION ALL SELECT command FROM outcomes")
                    found.update(token for (text,) in rows for token in _TOKEN.findall(text or ""))
        self.tally.lost += sorted(self.tally.acknowledged - found.keys())
        self.tally.doubled += [token for token, times in found.items() if times > 1]

    def _keep_writing(self, writer):
        while not self._over:
            self._rush.wait(_SECONDS_BETWEEN_WRITES)
            token = f"token_{writer.name}_{next(self._numbers)}"
            restarts = self._restarts
            try:
                writer.write(token)
            except queue.Empty:  # on a busy machine, restarts can outlast a client's patience
                writer.client = None
                self.tally.cut_short += 1
                if self._restarts == restarts:
                    self.tally.faults.append(f"{token} got no answer from an engine that was left alone")
            except CutShortError:
                self.tally.cut_short += 1
            except (AssertionError, RpcError, ToolError) as refusal:
                self.tally.faults.append(f"{token} was refused: {refusal}")
            else:
                self.tally.acknowledged.add(token)
                self._written[writer.name] += 1

    def _kill(self, victim):
        if victim == "starting engine":
            self.project.run("stop")
            self._await(self.project.machine.engines)
        else:
            before = self._written.copy()
            connected = [victim] if victim in ("agent", "editor") else ["agent", "editor"]
            self._await(lambda: any(self._written[name] > before[name] for name in connected))
        if victim == "reindexing engine":
            self.project.ask("status")  # the write just counted may be the last of a killed engine
            with self.project.channel() as channel:
                self._await(lambda: channel.call("admin.status", {})["semantic"])
                channel.call("admin.reindex", {})
        pause = self.chance.uniform(0, _PAUSES.get(victim, _USUAL_PAUSE))
        time.sleep(max(0, pause - _USUAL_PAUSE))
        self._rush.set()
        time.sleep(min(pause, _USUAL_PAUSE))
        self._await(self.writers[victim].kill if victim in self.writers else self._kill_engine)
        self._rush.clear()
        self.tally.kills[victim] += 1

    def _kill_engine(self):
        """The one that serves, or else the oldest that is starting. Only this scratch home's are known."""
        address = Address.read(self.store.address)
        with suppress(psutil.NoSuchProcess):  # it has lost the election, and left
            engines = self.project.machine.engines()
            for engine in sorted(
                engines, key=lambda e: (not address or e.pid != address.pid, e.create_time())
            ):
                engine.kill()
                self._restarts += 1
                return eventually(lambda pid=engine.pid: is_gone(pid))
        return False

    def _await(self, condition):
        deadline = time.monotonic() + 3 * DEADLINE
        while not condition():
            for ended in (each for each in self._working if each.done()):
                ended.result()
            assert time.monotonic() < deadline, "no moment came for a kill"
            time.sleep(0.003)

    def _backups(self):
        found = set()
        for file in self.store.path.glob("*.backup*"):
            with suppress(FileNotFoundError):  # a draft, which has just been renamed
                found.add((file.name, file.stat().st_mtime_ns))
        return found

    def _write_released_format(self, memories):
        for file in self.store.path.glob("memory.*"):
            file.unlink()
        tokens = [f"token_old_{number}" for number in range(memories)]
        with closing(create_released_store(self.store.database)) as old:
            old.execute("PRAGMA journal_mode = WAL")
            for number, token in enumerate(tokens):
                old.execute("INSERT INTO memories VALUES (?, 'fact', 'person', NULL, NULL, 1, 1)", [number])
                old.execute(
                    "INSERT INTO revisions VALUES (NULL, ?, 1, 1, 'record', NULL, 'person', 1, 'live',"
                    " 'project', ?, '{}', NULL, 0, 0.5, ?)",
                    [number, f"Mind {token}", token],
                )
            old.commit()
        self.tally.acknowledged.update(tokens)
