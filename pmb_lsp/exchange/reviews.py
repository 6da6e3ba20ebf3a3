"""A pull request's reviews and review comments, as GitHub's API or `gh` gives them."""

import re
from pathlib import Path

from pmb_lsp.domain.author import PERSON, outsider
from pmb_lsp.domain.corrections import durable_note
from pmb_lsp.exchange.comment_prose import points_in
from pmb_lsp.exchange.json_files import feed, head, is_taken
from pmb_lsp.exchange.records import Format, ImportBatch, Note, Part, Record
from pmb_lsp.exchange.transcripts import Dialogue

_STATES = ("CHANGES_REQUESTED", "COMMENTED", "APPROVED", "DISMISSED", "PENDING")
_ASKS_NOTHING = ("APPROVED", "DISMISSED", "PENDING")
_TIMES = ("created_at", "submitted_at", "createdAt", "submittedAt")
# `gh` drops the mark of a bot from its name.
_BOT = re.compile(
    r".*(?:\[bot\]|[-_]bot)|copilot(?:-.*)?|github-actions|coderabbitai|dependabot", re.IGNORECASE
)
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")  # anyone can comment on a public repository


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
            batch.notes += [
                Note(note, "review", request, said, *_place(entry))
                for point in points_in(said.text)
                if (note := durable_note(point))
            ]

    batch.skipped += sum(not is_taken(take, entry) for entry in entries)
    batch.conversations = [each for dialogue in dialogues.values() for each in dialogue.conversations()]
    return batch


def _requests_changes(entry: Record) -> bool:
    """A reply is as often the author's defence as the reviewer's request."""
    return entry.get("state") == "CHANGES_REQUESTED" or ("path" in entry and not entry.get("in_reply_to_id"))


def _place(entry: Record) -> tuple[str, str]:
    hunk = "" if entry.get("subject_type") == "file" else entry.get("diff_hunk")
    return str(entry.get("path") or ""), str(hunk or "")


FORMAT = Format(name="reviews", noun="review file", parts_of=_parts_of, read=_read)
