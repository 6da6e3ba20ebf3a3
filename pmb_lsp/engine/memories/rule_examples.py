"""Shows whoever saves a rule something that it catches: a real thing if one is at hand, or a made-up one."""

import time
from collections.abc import Iterator
from functools import cached_property

from pmb_lsp.agents.wiring.enforcement import is_reported
from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.code.files import is_written_by_hand, sources_under
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.code.tree import Tree
from pmb_lsp.domain.author import is_agent, remote_token
from pmb_lsp.domain.features import why_unchecked
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import LONGEST_SECRET, redact, redacted_headline
from pmb_lsp.domain.rule import ABOUT_LINES, Rule, form_of, has_files
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.checkout.rule_scope import lines_by_text_alone
from pmb_lsp.exchange.shared_files import is_a_lesson
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.lines import applies_to, violations
from pmb_lsp.rules.mentions import missing_tasks
from pmb_lsp.rules.specimens import made_up_line, made_up_path
from pmb_lsp.rules.starts import as_written
from pmb_lsp.rules.tasks import Tasks
from pmb_lsp.rules.watch import Watch
from pmb_lsp.workspace.hooked import note_hooked

_SEARCH_SECONDS = 0.25  # of the processor, for all the rules that are saved together
_PAST_COMMANDS = 50
_LENGTH = 80
_LINES_BEFORE = 60


class RuleExamples:
    """For one request. It reads files, so use it outside the lock."""

    def __init__(self, request: Request) -> None:
        self._request, self._tree = request, Tree(request.tracker.listing)
        self._tasks = Tasks(self._tree)

    def describe(self, lesson: Memory, rule: Rule) -> str:
        """Sentences: what it catches, and what keeps it from firing."""
        if reason := why_unchecked(rule):
            return f"{reason}."
        caught = self._caught(lesson, rule)
        example = (
            f"It would catch {caught}." if caught else "Nothing was found that it catches; check the rule."
        )
        return " ".join([example, *self._obstacles(lesson, rule)])

    def _caught(self, lesson: Memory, rule: Rule) -> str | None:
        if form_of(rule) in ABOUT_LINES:
            if real := self._real_line(lesson, rule):
                return real
            line = made_up_line(rule)
            return line and f"a line such as `{_shown(line)}`"
        if "never_run" in rule:
            return self._forbidden_command(rule)
        for path in self._files(lesson, rule):
            watch, edit = Watch(rule, path.__eq__), f"an edit of {_shown(path)}"
            found = watch.edit([path])
            found += watch.command(self._line(rule["before"])) if "before" in rule else []
            if any(each.fault for each in found + watch.end_of_turn()):
                if "run" in rule:
                    then = f"`{rule['before']}`" if "before" in rule else "a turn that ends"
                    return f"{then} after {edit}, with no `{rule['run']}` since"
                return f"{edit} alone" if "also_change" in rule else edit
        return None

    def _obstacles(self, lesson: Memory, rule: Rule) -> Iterator[str]:
        if lesson.scope == "project":
            anchor = lesson.chosen_anchor if has_files(rule) else None
            own = anchor.path if anchor and anchor.kind == "glob" else None
            globs = filter(None, (own, rule.get("never_edit"), rule.get("also_change")))
            yield from (f"`{each}` matches no file here." for each in globs if not self._tree.matches(each))
            yield from (f"This project has no `{each}`." for each in missing_tasks(self._tasks, rule))
        if is_reported(self._request.checkout, rule):
            note_hooked(self._request.checkout)
        elif form_of(rule) not in ABOUT_LINES and not is_agent(self._request.author):
            yield "No agent's hooks report to it yet; `pmb-lsp setup` connects them."

    def _files(self, lesson: Memory, rule: Rule) -> list[str]:
        """Those that it concerns, with code first. If there are none, one that it would."""
        anchor = lesson.chosen_anchor
        if anchor and anchor.kind != "glob" and has_files(rule):
            return [anchor.path]
        glob = rule.get("never_edit") or (anchor.path if anchor else "*")
        real = (each for each in matching(glob, self._tree.paths) if not is_a_lesson(each))
        ranked = sorted(real, key=lambda path: language_of(path) is None)
        return [*ranked, *filter(None, [made_up_path(glob)])]

    def _real_line(self, lesson: Memory, rule: Rule) -> str | None:
        paths = (each for each in self._files(lesson, rule) if applies_to(rule, Source(each, "")))
        for source in sources_under(self._request.checkout.root, filter(self._listed.__contains__, paths)):
            if time.thread_time() > self._deadline:
                break
            scope = lines_by_text_alone(self._request, lesson, source)
            for found in violations(rule, source) if is_written_by_hand(source) else ():
                if found.line in scope:
                    place = f"{_shown(source.path)}:{found.line + 1}"
                    return f"`{_shown(_redacted_line(source, found.line))}`, as at {place}"
        return None

    def _forbidden_command(self, rule: Rule) -> str | None:
        engine, start = self._request.engine, rule["never_run"]
        with engine.locked():
            past = engine.records.acts.newest_commands(as_written(start).words[-1], _LENGTH, _PAST_COMMANDS)
        for line in (*(() if remote_token(self._request.author) else past), start):
            if any(each.fault for each in Watch(rule, bool).command(self._line(line))):
                return f"`{_shown(line)}`" + (", which an agent has run here" if line in past else "")
        return None

    def _line(self, text: str) -> CommandLine:
        return CommandLine(text, self._request.root, self._request.root)

    @cached_property
    def _listed(self) -> set[str]:
        """A file that git ignores may hold secrets, so it is never quoted."""
        return {*self._tree.paths}

    @cached_property
    def _deadline(self) -> float:
        return time.thread_time() + _SEARCH_SECONDS


def _redacted_line(source: Source, line: int) -> str:
    """A secret may be known only by the lines before it, as a private key's are."""
    before = "\n".join(source.lines[max(0, line - _LINES_BEFORE) : line])[-LONGEST_SECRET:]
    return redact(f"{before}\n{source.lines[line][:LONGEST_SECRET]}").rpartition("\n")[2]


def _shown(text: str) -> str:
    return redacted_headline(text, _LENGTH)
