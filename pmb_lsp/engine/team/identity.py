"""Which lesson a shared file is. Its `id` is a stranger's word, so it can claim only what was shared."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import pairwise, product
from typing import cast

from pmb_lsp.domain.author import is_agent, is_me
from pmb_lsp.domain.memory import RETIRE, Details, Memory, text_identity
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import well_formed
from pmb_lsp.domain.triggers import hashable, own_triggers
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.engine.state.versions import needs_a_file
from pmb_lsp.exchange.rule_field import written_rule
from pmb_lsp.exchange.shared_files import FOLDER, GIVEN, SharedLesson, id_in, is_named_for

_ULID = re.compile(r"[0-7][0-9A-HJKMNP-TV-Z]{25}")


def stored_name(name: str) -> str:
    return redact(well_formed(name))


def identify(request: Request, folder: SharedFolder, names: list[str]) -> None:
    """Gives each of these files that is a known lesson its owner. Call with the lock."""
    holdings = request.engine.checkouts.holdings(request.checkout.root)
    held = {holding.name: memory_id for memory_id, holding in holdings.items() if holding.version}
    file_ids = {name: _id_of(request, folder, name) for name in names}
    _claim_by_id(request.engine, folder, file_ids, held)
    taken = set(folder.owners.values())
    # By name first, so that a copy of a file is not taken for that file renamed.
    for by_text, name in product((False, True), names):
        if name in folder.owners:
            continue
        file_id = "" if name in folder.copies else file_ids[name]
        text = folder.lessons[name].text if by_text and name in folder.lessons else ""
        owner = None if file_ids[name] else held.get(stored_name(name))
        if owner is None or owner in taken:
            owner = _by_name_or_text(request, name, file_id, text, taken)
        if owner:
            folder.owners[name] = owner
            taken.add(owner)


def _claim_by_id(
    engine: Engine, folder: SharedFolder, file_ids: dict[str, str], held: dict[str, str]
) -> None:
    """Of two files with one id, the one that had the lesson before keeps it."""
    shares, taken = engine.records.shares, set(folder.owners.values())
    claims = {name: _by_id(engine, file_id, name) or file_id for name, file_id in file_ids.items() if file_id}

    def rank(name: str) -> tuple[bool, ...]:
        has_been = stored_name(name) in shares.names_of(claims[name])
        return (
            held.get(stored_name(name)) != claims[name],
            not has_been,
            not is_named_for(name, file_ids[name]),
        )

    contested = Counter(claims.values())
    for name in sorted(claims, key=lambda each: rank(each) if contested[claims[each]] > 1 else ()):
        if claims[name] in taken:
            folder.copies.add(name)
        elif _by_id(engine, file_ids[name], name):
            folder.owners[name] = claims[name]
        taken.add(claims[name])


def _id_of(request: Request, folder: SharedFolder, name: str) -> str:
    if name in folder.lessons:
        return folder.lessons[name].id
    try:
        return id_in(request.checkout.root / FOLDER / name) if folder.stamps[name] else ""
    except OSError:  # which is its fault already
        return ""


def _by_id(engine: Engine, file_id: str, name: str) -> str | None:
    """It may be the id of a deleted lesson."""
    if linked := engine.records.shares.by_id(file_id, stored_name(name)):
        return linked
    history = engine.tables["project"].history(file_id)
    is_claimable = any(needs_a_file(each) or each.state == "deleted" for each in history)
    return file_id if is_claimable or engine.records.shares.names_of(file_id) else None


def _by_name_or_text(
    request: Request, name: str, file_id: str, text: str, taken: Container[str]
) -> str | None:
    """For a file without an id, or one that has just gained its id. `taken` lessons have other files."""
    shares = request.engine.records.shares

    def candidates() -> Iterator[str]:
        yield from shares.by_name(stored_name(name), without_id=bool(file_id))
        for twin in request.engine.tables["project"].ever_identical(text_identity(text)) if text else ():
            if shares.names_of(twin.id) and not (file_id and shares.file_ids_of(twin.id)):
                yield twin.id  # renamed

    return next((each for each in candidates() if each not in taken and request.catalog.find(each)), None)


def id_for_new(engine: Engine, file_id: str) -> str | None:
    """The file's own, so that all clones know the lesson by one id."""
    is_free = _ULID.fullmatch(file_id) and not any(table.history(file_id) for table in engine.tables.values())
    return file_id if is_free else None


def imported_twin(request: Request, folder: SharedFolder, lesson: SharedLesson) -> Memory | None:
    """The lesson that this store took from the line of a rules file which a teammate has now shared.

    The line may have gone in the same pull. A rule that is moved out gains a paragraph for its examples.
    """
    engine, taken = request.engine, set(folder.owners.values())
    for identity in dict.fromkeys(map(text_identity, (lesson.text, lesson.text.partition("\n\n")[0]))):
        for twin in engine.ever_identical(identity):
            is_in_play = twin.scope == "project" and (twin.state == "live" or twin.action == RETIRE)
            is_free = twin.id not in taken and not engine.records.shares.names_of(twin.id)
            is_same = twin.identity == identity and has_anchor(twin, lesson.anchor)
            if "rules_file" in twin.details and is_in_play and is_free and is_same:
                return twin
    return None


def standing_in_the_way(request: Request, lesson: SharedLesson) -> str | None:
    """The memory, if any, that already says all that a new file says, or in which its text was rejected."""
    engine, identity = request.engine, text_identity(lesson.text)
    for twin in engine.ever_identical(identity):
        here = request.catalog.find(twin.id) or twin
        if here.state == "live" and here.identity == identity:
            if here.is_lesson and not is_agent(here.author) and _says_all_of(here, lesson):
                return twin.id
        elif twin.state == "deleted" or _was_rejected(engine, twin, identity):
            return twin.id
    return None


def said_by(memory: Memory) -> SharedLesson:
    """What its file would say, but for the anchor and the language, which can be written in many ways."""
    rule = written_rule(memory.details.get("rule", {}))
    return SharedLesson(memory.content, rule=rule, given=given_of(memory), **hashable(own_triggers(memory)))


def given_of(memory: Memory) -> str:
    return next((value for value, key in GIVEN.items() if memory.details.get(key)), "")


def with_given(details: Details, given: str) -> Details:
    others = {key: value for key, value in details.items() if key not in GIVEN.values()}
    return cast(Details, others | ({GIVEN[given]: True} if given else {}))


def describes(memory: Memory, lesson: SharedLesson) -> bool:
    return said_by(memory).version == lesson._replace(anchor="", language="").version


def has_anchor(memory: Memory, written: str) -> bool:
    anchor = memory.chosen_anchor
    return written in (str(anchor), anchor.portable) if anchor else not written


def _says_all_of(memory: Memory, lesson: SharedLesson) -> bool:
    said = said_by(memory)
    has_triggers = not any(lesson.triggers.values()) or said.triggers == lesson.triggers
    return has_anchor(memory, lesson.anchor) and lesson.rule in ("", said.rule) and has_triggers


def _was_rejected(engine: Engine, memory: Memory, identity: str) -> bool:
    revisions = engine.tables[memory.scope].in_effect(memory)
    if memory.state == "forgotten":
        return any(each.state == "forgotten" and is_me(each.revised_by) for each in revisions)
    reworded = (new for old, new in pairwise(revisions) if old.identity == identity != new.identity)
    return any(is_me(each.revised_by) or each.action == "mend" for each in reworded)
