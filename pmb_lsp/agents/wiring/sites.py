"""Finds an agent's files on this machine, and decides how each may name pmb-lsp."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pmb_lsp.agents.agent import Agent, user_path
from pmb_lsp.agents.wiring.hook_lines import misspelled
from pmb_lsp.agents.wiring.parts import (
    QUOTING,
    SHARED,
    ConfigFile,
    Hooks,
    Invocation,
    OwnFile,
    Role,
    personal,
)
from pmb_lsp.agents.wiring.text_file import TextFile
from pmb_lsp.domain.errors import InvalidInputError, PmbError, RefusedError
from pmb_lsp.workspace.checkout import Checkout, find_git_checkout, git_blobs, git_refusal, may_be_tracked
from pmb_lsp.workspace.checkout import worktrees as worktree_roots
from pmb_lsp.workspace.files import decode


@dataclass(frozen=True, slots=True)
class Site:
    config: ConfigFile
    checkout: Checkout | None  # None for the user's own files

    @property
    def role(self) -> Role:
        return self.config.part.role

    @property
    def candidates(self) -> list[Path]:
        return [self._path(name) for name in (*self.config.before, self.config.path, *self.config.after)]

    @property
    def paths(self) -> list[Path]:
        """The file that the agent reads, and then the others that it would read if that one went."""
        with naming(self._path(self.config.path)):
            found = [path for path in self.candidates if path.is_file()]
        return found or [self._path(self.config.path)]

    @property
    def path(self) -> Path:
        return self.paths[0]

    @property
    def how(self) -> Invocation:
        return personal() if not self.checkout or (self.config.private and not self.is_tracked) else SHARED

    @property
    def is_tracked(self) -> bool:
        """Whether git tracks the file, or the one that it links to."""
        return self._tracks(self.path) or self._tracks(Path(os.path.realpath(self.path)))

    @property
    def text(self) -> str:
        with naming(self.path):
            return TextFile.read(self.path).text or ""

    @property
    def is_wired(self) -> bool:
        text = self.text
        with naming(self.path):
            return self.config.part.is_in(text)

    @property
    def lacks(self) -> list[str]:
        """What our hooks in this file are without, as when an earlier version wrote them."""
        part = self.config.part
        if not (isinstance(part, Hooks | OwnFile) and self.is_wired):
            return []
        text = self.text
        return part.lacks(text) if _requoted(text) == text else [*part.lacks(text), QUOTING]

    def updated(self, text: str) -> str:
        """With what it lacks."""
        part = self.config.part
        return part.updated(_requoted(text)) if isinstance(part, Hooks) else part.add(text, self.how)

    def text_in_git(self, path: Path) -> str | None:
        """As it is committed or staged, or None if git does not track it."""
        if not self.checkout or not self._tracks(real := Path(os.path.realpath(path))):
            return None
        if refusal := git_refusal(self.checkout):
            raise RefusedError(f"it may be the team's file, and {refusal}")
        name = real.relative_to(self.checkout.root).as_posix()
        return decode(b"".join(git_blobs(self.checkout, [f":0:{name}"]))).replace("\r\n", "\n")

    def is_the_teams(self, path: Path) -> bool:
        """Whether our entry is in git's copy of the file, so that taking it out is not one person's to do."""
        try:
            return self.config.part.is_in(self.text_in_git(path) or "")
        except InvalidInputError:  # that copy connects no one
            return False

    def refuse_way_out(self, path: Path) -> None:
        """A user may link a file to their dotfiles, but a cloned repository may not aim our writes."""
        if not self.checkout:
            return
        for step in (path, *path.parents):
            inside = self.checkout.relative(step)
            if step.is_symlink() and (inside is None or ".git" in inside.split("/")) and self._tracks(step):
                raise RefusedError("the repository links it to a file that is not one of its own")

    def _tracks(self, path: Path) -> bool:
        if not self.checkout or not path.is_relative_to(self.checkout.root):
            return False
        name = path.relative_to(self.checkout.root).as_posix()
        return may_be_tracked(self.checkout, name, is_private=self.config.private)

    def _path(self, name: str) -> Path:
        return self.checkout.root / name if self.checkout else user_path(name)


def _requoted(text: str) -> str:
    """The JSON, with the launcher's path spelled for every shell."""
    how = personal()
    if released := misspelled(how.program):
        for is_ascii in (True, False):  # the agent may have saved the file anew
            old, new = (
                json.dumps(f"{start} hook ", ensure_ascii=is_ascii).removesuffix('"')
                for start in (released, how.shell_line())
            )
            text = text.replace(old, new)
    return text


def is_installed(agent: Agent) -> bool:
    return any(map(shutil.which, agent.programs)) or any(user_path(each).is_dir() for each in agent.folders)


def sites_of(agent: Agent, checkout: Checkout | None) -> list[Site]:
    return [Site(config, checkout) for config in agent.config_files(user=not checkout)]


def sites_where(test: Callable[[Site], bool], agent: Agent, checkout: Checkout | None) -> Iterator[Site]:
    """A file that cannot be read passes no test. Connecting it, and `doctor`, say what is wrong."""
    for site in sites_of(agent, checkout):
        with suppress(PmbError):
            if test(site):
                yield site


def wired_sites(agent: Agent, checkout: Checkout | None) -> list[Site]:
    return list(sites_where(lambda site: site.is_wired, agent, checkout))


def plugin_sites(agent: Agent, checkout: Checkout) -> list[Site]:
    """Only to be read: the agent keeps its plugins' files."""
    if not (manifest := agent.plugin(checkout)):
        return []
    return [Site(replace(config, path=str(manifest)), None) for config in agent.config_files(user=True)]


def wired_checkout(agent: Agent, checkout: Checkout) -> Checkout:
    """The checkout whose files connect an agent that works in this one."""
    is_nested = checkout.repository in checkout.root.parents
    if agent.reads_above and is_nested and not has_hooks(agent, checkout):
        main = Checkout(checkout.repository, checkout.repository)
        return main if has_hooks(agent, main) else checkout
    return checkout


def teams_sites(agent: Agent, checkout: Checkout) -> list[Site]:
    return [site for site in wired_sites(agent, checkout) if site.is_the_teams(site.path)]


def has_hooks(agent: Agent, checkout: Checkout | None) -> bool:
    return any(sites_where(lambda site: site.role == "hooks" and site.is_wired, agent, checkout))


def worktrees(checkout: Checkout) -> list[Checkout]:
    """This checkout first, then the repository's others that still exist."""
    others = [Checkout(root, checkout.repository) for root in worktree_roots(checkout)[1:]]
    return [checkout, *(each for each in others if find_git_checkout(each.root) == each)]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except PmbError as error:
        raise type(error)(f"{path}: {error}") from error
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror or error}") from error
