"""Writes a vault and keeps it current, a moment at a time and outside the engine's lock."""

import logging
import threading
import time
from pathlib import Path
from typing import Literal, get_args

from pmb_lsp.contract.transfer import VaultReport
from pmb_lsp.domain.errors import InvalidInputError, PmbError, RefusedError, UnavailableError
from pmb_lsp.domain.items import require_choice
from pmb_lsp.domain.memory import Memory, plain
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.tracker import Tracker
from pmb_lsp.engine.memories.revisions import history_of
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.steps import STEP_SECONDS, Steps, advance
from pmb_lsp.engine.transfer.code_pages import CodePages, pages_for
from pmb_lsp.engine.transfer.merger import editable
from pmb_lsp.evidence.descriptions import summary
from pmb_lsp.exchange.vault import layout
from pmb_lsp.exchange.vault.folder import Folder
from pmb_lsp.exchange.vault.layout import CODE, INDEX, SESSIONS, SHELVES
from pmb_lsp.exchange.vault.page import Page
from pmb_lsp.exchange.vault.reader import editable_of
from pmb_lsp.workspace.checkout import Checkout, git_name

log = logging.getLogger(__name__)

VaultPart = Literal["code", "memories"]

_MEMORY_PAGES = (INDEX, SESSIONS, *(shelf for shelf in SHELVES if "/" not in shelf))

_POLL_SECONDS = 1
_RETRY_SECONDS = 30
_CODE_SECONDS = 300
_REST_FACTOR = 10  # it rests this many times as long as it worked


class Vault:
    source: tuple[Checkout, Tracker]

    def __init__(self, engine: Engine, root: Path) -> None:
        self._engine = engine
        self._folder = Folder(root)
        self._lock = threading.Lock()
        self._jobs: dict[VaultPart, Steps] = {}
        self._kept: dict[VaultPart, list[str]] = {"code": [], "memories": []}

    def step(self, part: VaultPart, *, begin: bool) -> VaultReport:
        with self._lock:
            if begin or part not in self._jobs:
                self._kept[part] = []
                self._jobs[part] = self._write_code() if part == "code" else self._write_memories()
            job = self._jobs.pop(part)
            try:
                progress = advance(job, self._engine.priority)
            except OSError as error:
                place = error.filename or self._folder.root
                raise UnavailableError(f"cannot write the vault: {place}: {error.strerror}") from error
            if not progress["complete"]:
                self._jobs[part] = job
            return VaultReport(
                **progress,
                folder=str(self._folder.root),
                pages=sum(seen.is_ours for seen in self._folder.pages.values()),
                kept=sorted(path for paths in self._kept.values() for path in paths),
            )

    def _write_code(self) -> Steps:
        (checkout, tracker), folder = self.source, self._folder
        folder.claim(checkout)
        rescan = True
        while not tracker.settle(STEP_SECONDS * 2, rescan=rescan, index=True):
            rescan = False
            yield 0, tracker.indexer.progress[1]
        graph = tracker.graph()
        while (progress := graph.complete(time.monotonic() + STEP_SECONDS))[0] < progress[1]:
            yield progress
        pages = CodePages(checkout, graph)
        yield from (progress for _ in folder.scan([CODE]))
        self._remove("code", set(folder.under(CODE)) - set(pages.paths.values()))
        for source, path in pages.paths.items():
            self._write("code", path, pages.render(source))
            yield progress

    def _write_memories(self) -> Steps:
        (checkout, _), folder = self.source, self._folder
        repository = folder.claim(checkout)
        with self._engine.locked():
            memories = self._engine.checkouts.catalog(checkout.root).select()[::-1]
            files = {each.id: self._engine.checkouts.file_of(checkout.root, each.id) for each in memories}
        yield from ((0, len(memories)) for _ in folder.scan([*_MEMORY_PAGES, CODE]))
        paths = self._page_paths(memories)
        sessions = layout.sessions_of(memories)
        unwanted = set(folder.under(*_MEMORY_PAGES)) - {INDEX, *sessions, *paths.values()}
        self._remove("memories", unwanted)
        session_of = {memory.id: path for path, group in sessions.items() for memory in group}
        for done, memory in enumerate(memories):
            if (seen := folder.pages.get(path := paths[memory.id])) is None or seen.is_ours:
                links = {
                    "code": self._code_page(memory),
                    "session": session_of[memory.id],
                    "part_of": paths.get(memory.parent_id or ""),
                }
                text = layout.memory_page(memory, self._evidence(memory), links, files[memory.id])
                self._write("memories", path, text)
            yield done, len(memories)
        for path, group in sessions.items():
            self._write("memories", path, layout.session_page(group, paths))
            yield len(memories), len(memories)
        code = sorted(path for path in folder.under(CODE) if folder.pages[path].is_ours)
        others = {SESSIONS: sorted(sessions, reverse=True), CODE: code}
        index = layout.index_page(checkout.root.name, repository, git_name(checkout), memories, paths, others)
        self._write("memories", INDEX, index)

    def _page_paths(self, memories: list[Memory]) -> dict[str, str]:
        """A page that a person added, renamed or edited stands for its memory."""
        folder, paths, added = self._folder, {}, {}
        for path in folder.under(*SHELVES):
            seen = folder.pages[path]
            if not seen.is_ours:
                added[plain(Page.read(folder.root / path).untitled_text)] = path
            elif seen.memory_id and not seen.is_intact and self._edits_are_stored(path, seen.memory_id):
                folder.release(path)
            elif seen.memory_id and not seen.is_intact:
                paths[seen.memory_id] = path
            if seen.memory_id and seen.is_renamed and not self._had_this_name(path, seen.memory_id):
                paths.setdefault(seen.memory_id, path)
        return {
            memory.id: paths.get(memory.id)
            or (added.get(plain(memory.content)) if added else None)
            or layout.path_for(memory)
            for memory in memories
        }

    def _edits_are_stored(self, path: str, memory_id: str) -> bool:
        """Whether all that was changed on the page is in its memory's history."""
        page = Page.read(self._folder.root / path)
        try:
            if not page.holds_only_editable_changes():
                return False
            shown, number = editable_of(page), int(page.fields["revision"])
        except InvalidInputError:
            return False  # its front matter is broken, which `import` explains
        revisions = self._history(memory_id)
        with self._engine.locked():
            held = self._engine.checkouts.catalog(self.source[0].root).find(memory_id)
        if held and held.revision != revisions[-1].revision:  # the later ones are other checkouts'
            return editable(held) == shown
        return any(each.revision >= number and editable(each) == shown for each in revisions)

    def _had_this_name(self, path: str, memory_id: str) -> bool:
        return any(layout.path_for(each) == path for each in self._history(memory_id))

    def _history(self, memory_id: str) -> list[Memory]:
        with self._engine.locked():
            return history_of(self._engine, memory_id)

    def _evidence(self, memory: Memory) -> str | None:
        if not memory.is_lesson:
            return None
        with self._engine.locked():
            return summary(self._engine.ledger.evidence(memory), today=None)

    def _code_page(self, memory: Memory) -> str | None:
        if not (memory.anchor and memory.is_placed):
            return None
        with self._engine.locked():
            source = self._engine.trails.of(memory)[-1].path
        return page if (page := pages_for([source])[source]) in self._folder.pages else None

    def _write(self, part: VaultPart, path: str, text: str) -> None:
        if not self._folder.write(path, text):
            self._kept[part].append(path)

    def _remove(self, part: VaultPart, paths: set[str]) -> None:
        """A page whose memory this store never had may be its only copy."""
        for path in paths:
            if (seen := self._folder.pages[path]).is_ours:
                is_spare = seen.is_intact and (not seen.memory_id or self._history(seen.memory_id))
                if not (is_spare and self._folder.remove(path)):
                    self._kept[part].append(path)


class Vaults:
    """One for each folder, so that the keeper and an export do not write it at once."""

    def __init__(self) -> None:
        self._by_root: dict[Path, Vault] = {}

    def open(self, request: Request, folder: Path) -> Vault:
        """A relative folder is in the checkout, where a link may be a stranger's."""
        checkout = request.checkout
        if not folder.is_absolute() and ".." not in folder.parts and checkout.relative(folder) is None:
            raise RefusedError(f"{checkout.root / folder} is a link that leads out of the repository")
        root = (checkout.root / folder).resolve()
        with request.engine.locked():
            vault = self._by_root.setdefault(root, Vault(request.engine, root))
            vault.source = (checkout, request.tracker)
            return vault


def write_vault(request: Request, vaults: Vaults, folder: str, part: str, begin: bool) -> VaultReport:
    vault = vaults.open(request, Path(folder))
    return vault.step(require_choice(part, "part", get_args(VaultPart)), begin=begin)


class VaultKeeper:
    def __init__(self, request: Request, vaults: Vaults) -> None:
        self._request = request
        self._engine = request.engine
        self._vaults = vaults
        self._written: tuple[Vault, int] | None = None  # and the count of changes then
        self._due: dict[VaultPart, float] = {"memories": 0, "code": 0}
        self._code_began: float | None = None

    def run(self, stopping: threading.Event) -> None:
        checkout = self._request.checkout
        while checkout.root.is_dir() and not stopping.wait(_POLL_SECONDS):
            if not (setting := self._engine.settings.vault_folder):
                continue
            try:
                self._tend(self._vaults.open(self._request, _chosen_folder(setting, checkout)))
            except Exception as error:  # a failure is contained to its job
                is_a_bug = not isinstance(error, PmbError)
                log.warning("the vault is not kept current: %s", error, exc_info=is_a_bug)
                stopping.wait(_RETRY_SECONDS)

    def _tend(self, vault: Vault) -> None:
        """Resolving calls can take minutes, so the memories never wait for it."""
        if self._written and self._written[0] is not vault:
            self._due = dict.fromkeys(self._due, 0)
        now, state = time.monotonic(), (vault, self._engine.changes.wait(-1, 0))
        if state != self._written and now >= self._due["memories"]:
            report = vault.step("memories", begin=True)
            while not report["complete"]:
                report = vault.step("memories", begin=False)
            self._written = state
            self._due["memories"] = now + (time.monotonic() - now) * _REST_FACTOR
        if now >= self._due["code"]:
            self._code_began = self._code_began or now
            if vault.step("code", begin=False)["complete"]:
                self._due["code"] = now + max(_CODE_SECONDS, (now - self._code_began) * _REST_FACTOR)
                self._code_began, self._written = None, (vault, -1)


def _chosen_folder(setting: str, checkout: Checkout) -> Path:
    """Worktrees go by the name of the first."""
    repository = checkout.repository
    name = repository.parent.name if repository.name == ".git" else repository.name.removesuffix(".git")
    return Path(setting.replace("{repository}", name)).expanduser()
