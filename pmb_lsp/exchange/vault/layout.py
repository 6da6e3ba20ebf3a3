"""Which pages there are, and what stands on them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pmb_lsp.domain.memory import GOAL_KINDS, Memory
from pmb_lsp.domain.text import count
from pmb_lsp.domain.triggers import TRIGGER_KEYS
from pmb_lsp.exchange.rule_field import written_rule
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.exchange.vault.markup import digest, escaped, link, name_for
from pmb_lsp.exchange.vault.page import Wikilink, render

INDEX, SESSIONS, CODE = "Index.md", "Sessions", "Code"
# A page that a person adds to a folder is of its first kind.
SHELVES = {
    "Lessons": ("lesson", "failure", "preference"),
    "Decisions": ("decision",),
    "Facts": ("fact", "keyed_fact"),
    "Goals": GOAL_KINDS,
    f"{SESSIONS}/Journal": ("activity", "milestone", "summary"),
}

_SHELF_OF = {kind: shelf for shelf, kinds in SHELVES.items() for kind in kinds}
_INDEXED = 500  # of each section


def path_for(memory: Memory) -> str:
    return f"{_SHELF_OF[memory.kind]}/{name_for(memory.content, memory.id)}.md"


def sessions_of(memories: Iterable[Memory]) -> dict[str, list[Memory]]:
    """By their pages. What came from no conversation is listed under its day. Give the oldest first."""
    groups = defaultdict(list)
    for memory in memories:
        groups[digest(memory.session)[:8] if memory.session else _day(memory)].append(memory)
    return {
        f"{SESSIONS}/{_day(group[0])}{f' {name}' if group[0].session else ''}.md": group
        for name, group in groups.items()
    }


def memory_page(
    memory: Memory, evidence: str | None, links: Mapping[str, str | None], shared_file: str | None = None
) -> str:
    details, anchor = memory.details, memory.chosen_anchor
    fields = {
        "id": memory.id,
        "kind": memory.kind,
        "author": memory.author,
        "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(memory.occurred_at)),
        "scope": "user" if memory.scope == "user" else None,
        "branch": memory.branch_name,
        "shared_file": shared_file and f"{FOLDER}/{shared_file}",
        "pinned": memory.pinned,
        "anchor": anchor.portable if anchor else None,
        "rule": written_rule(details.get("rule", {})) or None,
        **{name: details.get(name) for name in TRIGGER_KEYS},
        **{name: details.get(name) for name in ("project", "subject", "attribute", "status", "progress")},
        "evidence": evidence,
        **{name: Wikilink(link(path)) for name, path in links.items() if path},
        "revision": memory.revision,
    }
    return render(fields, escaped(memory.content))


def session_page(memories: Sequence[Memory], paths: Mapping[str, str]) -> str:
    authors = ", ".join(sorted({memory.author for memory in memories}))
    lines = (
        f"- {time.strftime('%H:%M', time.gmtime(each.occurred_at))} {each.kind.replace('_', ' ')}:"
        f" {link(paths[each.id], each.content)}"
        for each in memories
    )
    fields = {"page": "session", "conversation": memories[0].session, "authors": authors}
    return render(fields, "\n".join([f"Times are in UTC. {link(INDEX)}", "", *lines]))


def index_page(
    title: str,
    repository: str,
    made_by: str,
    memories: Sequence[Memory],
    paths: Mapping[str, str],
    others: Mapping[str, Sequence[str]],
) -> str:
    """`others` gives the pages of each further section."""
    ordered = sorted(memories, key=lambda memory: (memory.pinned, memory.occurred_at), reverse=True)
    lines = [
        f"# {escaped(' '.join(title.split()))}",
        "",
        f"{count(len(memories), 'memory', 'memories')}, written by pmb-lsp. A page that you edit is never"
        " overwritten, and `pmb-lsp import` with this folder takes your edits in.",
    ]
    for shelf in (each for each in SHELVES if "/" not in each):
        shelved = [(paths[each.id], each.content) for each in ordered if _SHELF_OF[each.kind] == shelf]
        lines += _section(shelf, shelved)
    for shelf, pages in others.items():
        lines += _section(shelf, [(path, path.partition("/")[2].removesuffix(".md")) for path in pages])
    return render({"page": "index", "repository": repository, "made_by": made_by or None}, "\n".join(lines))


def _section(shelf: str, entries: Sequence[tuple[str, str]]) -> Iterator[str]:
    if entries:
        yield from ("", f"## {shelf}", "", *(f"- {link(*entry)}" for entry in entries[:_INDEXED]))
    if len(entries) > _INDEXED:
        yield f"- and {len(entries) - _INDEXED:,} more in {shelf}/"


def _day(memory: Memory) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(memory.occurred_at))
