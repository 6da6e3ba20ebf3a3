"""A pull request's reviews and review comments, as GitHub's API or `gh` gives them."""

import re
from html.parser import HTMLParser
from pathlib import Path

from markdown_it import MarkdownIt

from pmb_lsp.domain.author import PERSON, outsider
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.exchange.json_files import feed, head, is_taken
from pmb_lsp.exchange.records import Format, ImportBatch, Part, Record, StatedLesson
from pmb_lsp.exchange.transcripts import Dialogue

_STATES = ("CHANGES_REQUESTED", "COMMENTED", "APPROVED", "DISMISSED", "PENDING")
_ASKS_NOTHING = ("APPROVED", "DISMISSED", "PENDING")
_TIMES = ("created_at", "submitted_at", "createdAt", "submittedAt")
# `gh` drops the mark of a bot from its name.
_BOT = re.compile(
    r".*(?:\[bot\]|[-_]bot)|copilot(?:-.*)?|github-actions|coderabbitai|dependabot", re.IGNORECASE
)
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")  # anyone can comment on a public repository
# Emphasis and links stay as they were typed: `__init__` is a name, and an address is part of the point.
_MARKDOWN = MarkdownIt().enable("strikethrough").disable(["emphasis", "link", "autolink", "reference"])
_BOLD = re.compile(r"(?<!\S)\*\*(?=[A-Z])|(?<=[\w.:!])\*\*(?!\S)")
_NOT_OWN = ("blockquote", "q", "pre", "details", "table", "s", "del", "strike")
_BLOCKS = ("p", "div", "ul", "ol", "li", "hr", "h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = {"code": "`", "tt": "`", "kbd": "`", "br": "\n"} | dict.fromkeys(
    ("a", "b", "strong", "i", "em", "u", "ins", "mark", "span", "sub", "sup", "img"), ""
)


def _entries(record: Record) -> list[Record]:
    """Itself, or what it holds if it gathers a pull request's reviews and comments."""
    lists = [found for name in ("reviews", "comments") if isinstance(found := record.get(name), list)]
    return [each for found in lists for each in found if isinstance(each, dict)] if lists else [record]


def _is_review(entry: Record) -> bool:
    return "body" in entry and (entry.get("state") in _STATES or "path" in entry)


def _parts_of(path: Path) -> list[Part]:
    return [Part(path)] if any(_is_review(each) for record in head(path) for each in _entries(record)) else []


def _read(part: Part) -> ImportBatch:
    entries: list[Record] = []
    batch = ImportBatch(skipped=feed(part.path, lambda record: entries.extend(_entries(record))))
    settled = [entry.get("id") for entry in entries if entry.get("state") in _ASKS_NOTHING and "id" in entry]
    dialogues: dict[str, Dialogue] = {}

    def take(entry: Record) -> None:
        user = entry.get("user") or entry.get("author") or {}
        login = user.get("login") or "ghost"  # GitHub's name for a deleted account
        if user.get("type") == "Bot" or _BOT.fullmatch(login):
            return
        address = entry.get("html_url") or entry.get("pull_request_url") or part.path.name
        request = address.partition("#")[0]
        dialogue = dialogues.setdefault(request, Dialogue("github", request))
        at = next((entry[name] for name in _TIMES if entry.get(name)), part.path.stat().st_mtime)
        is_insider = (entry.get("author_association") or entry.get("authorAssociation")) in _INSIDERS
        speaker = f"{PERSON}:{login[:64]}" if is_insider else outsider(login)
        said = dialogue.say(entry.get("id"), speaker, at, entry["body"] or "")
        if said and _requests_changes(entry) and entry.get("pull_request_review_id") not in settled:
            path = str(entry.get("path") or "")
            hunk = "" if entry.get("subject_type") == "file" else str(entry.get("diff_hunk") or "")
            notes = filter(None, map(durable_note, _points_in(said.text)))
            batch.notes += [StatedLesson(note, "review", request, said, path, hunk) for note in notes]

    batch.skipped += sum(not is_taken(take, entry) for entry in entries)
    batch.conversations = [each for dialogue in dialogues.values() for each in dialogue.conversations()]
    return batch


def _requests_changes(entry: Record) -> bool:
    """A reply is as often the author's defence as the reviewer's request."""
    return entry.get("state") == "CHANGES_REQUESTED" or ("path" in entry and not entry.get("in_reply_to_id"))


def _points_in(body: str) -> list[str]:
    """Each paragraph and list item of a comment, without its markup and without what it only quotes."""
    prose = _Prose()
    prose.feed(_MARKDOWN.render(body))
    prose.close()
    return [_BOLD.sub("", point).strip() for point in prose.points if point.strip()]


class _Prose(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.points = [""]
        self._quoted = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._quoted += tag in _NOT_OWN
        # Any other tag is a type or a placeholder, as in List<String>.
        self._pass(tag, self.get_starttag_text() or "")

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._pass(tag, self.get_starttag_text() or "")

    def handle_endtag(self, tag: str) -> None:
        self._quoted = max(0, self._quoted - (tag in _NOT_OWN))
        self._pass(tag, f"</{tag}>")

    def handle_data(self, data: str) -> None:
        if not self._quoted:
            self.points[-1] += data

    def _pass(self, tag: str, written: str) -> None:
        if tag in _BLOCKS:
            self.points.append("")
        elif tag not in _NOT_OWN:
            self.handle_data(_INLINE.get(tag, written))


FORMAT = Format(name="reviews", noun="review file", parts_of=_parts_of, read=_read)
