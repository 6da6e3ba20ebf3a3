"""Who is credited with a change to a rules file. In doubt it is an agent, never the person."""

from functools import cached_property
from pathlib import Path

from pmb_lsp.domain.author import is_agent
from pmb_lsp.engine.checkout.agent_writes import editing_agent
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.authors import Authors


class Writers:
    """Of one file, since it was last read. `suspect` is an agent that may have written it unreported."""

    def __init__(
        self, request: Request, file: Path, importer: str, since: float, suspect: str | None
    ) -> None:
        self._engine, self._file = request.engine, file
        self._importer, self._since, self._suspect = importer, since, suspect

    def of_new(self, rule: MarkdownItem) -> str:
        return self._authors.of(rule.words)

    def of_change(self, rule: MarkdownItem, *, has_new_words: bool) -> str:
        """Git blames nobody for a deleted word or heading, so the file's last writer counts too."""
        last = self._authors.last
        return self.of_new(rule) if has_new_words and not is_agent(last) else last

    @cached_property
    def _authors(self) -> Authors:
        agent = editing_agent(self._engine, self._file, self._since) or self._suspect
        return Authors(self._file, self._importer, agent, self._since)


def agent_at_work(request: Request, path: str, reported_until: float = 0) -> str | None:
    """One whose turn was open when the file last changed, and still is.

    The request's own conversation has reported all that it wrote before `reported_until`.
    """
    try:
        changed_at = (request.checkout.root / path).stat().st_ctime
    except OSError:  # it has no new words then
        return None
    turns = (each for each in request.agent_turns_at(changed_at) if each.ended_at is None)
    cleared = request.conversation if changed_at <= reported_until else None
    return next((each.actor for each in turns if each.conversation != cleared), None)
