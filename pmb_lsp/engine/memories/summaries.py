"""Says all that a change did. It is worked out from the change's record, so no effect can go unsaid."""

from collections.abc import Iterator
from itertools import pairwise

from pmb_lsp.contract.sentences import listed, named, on_branch, quoted, trigger_news
from pmb_lsp.contract.views import Action, Changed, Done
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.rule import Rule, has_files, named_rule, placed_rule, rule_text, what_enforcing_does
from pmb_lsp.domain.triggers import MAX_TRIGGERS, absent_from, triggers_of
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories.rule_examples import RuleExamples
from pmb_lsp.engine.memories.suggested_rules import open_suggestion
from pmb_lsp.engine.shapes import memory_view
from pmb_lsp.engine.state.counted_rules import DECLINED
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.ledger import obstacle_to_trial
from pmb_lsp.engine.state.versions import version_of
from pmb_lsp.engine.team.files import file_of
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.store.changes import ChangeRecord
from pmb_lsp.store.memories import meaning_of

_HEADINGS = {
    "accept": "Proposal accepted",
    "allow": "Case allowed",
    "annotate": "Annotated",
    "confirm": "Confirmed",
    "edit": "Edited",
    "enforce": "Enforced",
    "forget": "Forgotten",
    "keep apart": "Kept",
    "mark followed": "Marked followed",
    "mark ignored": "Marked ignored",
    "merge": "Merged",
    "move": "Moved",
    "pin": "Pinned",
    "repeat": "Already remembered",
    "restore": "Restored",
    "share": "Shared",
    "start trial": "Trial started",
    "stop enforcing": "No longer enforced",
    "stop trial": "Trial stopped",
    "unpin": "Unpinned",
    "unshare": "No longer shared",
    "update": "Updated",
}
_PLAIN_STATES = (("forget", "forgotten"), ("restore", "live"))


def changed_view(request: Request, change: ChangeRecord, given: str | None = None) -> Changed:
    engine = request.engine
    with engine.locked():
        memory = request.catalog.get(change.memory_id)
        also = " ".join(_on_others(engine, change))
        changed: Changed = {**memory_view(memory), "also": also or None, **summarise(request, change, given)}
        saved = [*_rules_saved(engine, change)] if not (change.undoes or request.is_in_selection) else []
    return with_example(request, changed, *saved[-1]) if saved else changed


def with_example(request: Request, changed: Changed, lesson: Memory, rule: Rule | None) -> Changed:
    """Call it outside the lock."""
    if not rule:
        return changed
    return {**changed, "done": f"{changed['done']} {RuleExamples(request).describe(lesson, rule)}"}


def new_lesson_view(lesson: Memory, given: str, *, is_enforced: bool) -> Changed:
    sentences = [
        f"Remembered, {_place(lesson)}: {quoted(lesson.content, lesson.heading)}.",
        *_on_secrets(given),
    ]
    if is_enforced:
        sentences.append(f"On this machine, {what_enforcing_does(lesson.details['rule'])}.")
    if found := open_suggestion(lesson):
        rule = placed_rule(found.rule, found.files or lesson.chosen_anchor)
        sentences.append(f"Its words suggest {rule}, which you can accept in review.")
    undo = Action(label="Undo", command="pmb.forget", argument={"id": lesson.id, "revision": lesson.revision})
    return {**memory_view(lesson), "also": None, "done": " ".join(sentences), "undo": undo}


def summarise(request: Request, change: ChangeRecord, given: str | None = None) -> Done:
    engine, files = request.engine, change.files
    did_something = bool(change.revisions or change.mark or change.trial)
    heading = (
        heading_of(change) if did_something or change.undoes or change.action == "repeat" else "Unchanged"
    )
    with engine.locked():
        memory = request.catalog.find(change.memory_id)
        nameless = "an erased lesson" if change.memory_id else "memory as a whole"
        sentences = [
            f"{heading}: {quoted(memory.content, memory.heading) if memory else nameless}.",
            *side_effects(request, change),
            *_on_secrets(given or ""),
            *_on_trial(change),
            *(file_sentence(each.name, each.before is not None, each.after is not None) for each in files),
        ]
    argument = {"id": change.memory_id or None, "change": change.id}
    undo = Action(label="Redo" if change.is_reversal else "Undo", command="pmb.undo", argument=argument)
    return {"done": " ".join(sentences), "undo": undo if did_something else None}


def heading_of(change: ChangeRecord) -> str:
    if change.undoes:
        return f"{'Undone' if change.is_reversal else 'Redone'} ({change.action})"
    return _HEADINGS[change.action]


def side_effects(request: Request, change: ChangeRecord) -> list[str]:
    """Sentences on what it did to memories, beyond what its heading says."""
    with request.engine.locked():
        own = [*_on_itself(request, change), *_on_enforcement(change), *_on_pause(request.engine, change)]
        return [*own, *_on_others(request.engine, change)]


def file_verb(existed: bool, exists: bool) -> str:
    return "Removed" if not exists else "Rewrote" if existed else "Wrote"


def file_sentence(name: str, existed: bool, exists: bool) -> str:
    return f"{file_verb(existed, exists)} {FOLDER}/{name}; commit that to pass it on."


def revised_in(engine: Engine, change: ChangeRecord) -> list[tuple[Memory, Memory]]:
    """Each memory before and after the change, unless an import has replaced its history. Hold the lock."""
    return [
        (before, after)
        for memory_id, number, at in change.revisions
        if (memory := engine.catalog.find(memory_id))
        for before, after in pairwise(engine.tables[memory.scope].history(memory_id))
        if (after.revision, after.revised_at) == (number, at)
    ]


def _rules_saved(engine: Engine, change: ChangeRecord) -> Iterator[tuple[Memory, Rule]]:
    """Given, proposed, or put on other files."""
    for before, after in (pair for pair in revised_in(engine, change) if pair[1].id == change.memory_id):
        rule, proposed = after.details.get("rule"), after.details.get("proposed_rule")
        is_moved = rule and has_files(rule) and str(after.chosen_anchor) != str(before.chosen_anchor)
        if proposed and proposed != before.details.get("proposed_rule"):
            yield after, proposed["rule"]
        elif rule and (rule != before.details.get("rule") or is_moved):
            yield after, rule


def _on_itself(request: Request, change: ChangeRecord) -> Iterator[str]:
    engine = request.engine
    for before, after in revised_in(engine, change):
        if after.id != change.memory_id:
            continue
        if news := [*_news(engine, before, after)]:
            yield f"It now {' and '.join(news)}."
        yield from _consequences(engine, before, after)
        if before.state == "live" != after.state and (name := file_of(request, after)):
            yield f"Its file, {FOLDER}/{name}, stays for your team."
        yield from _on_its_line(request, before, after)


def _on_its_line(request: Request, before: Memory, after: Memory) -> Iterator[str]:
    if not (path := after.details.get("rules_file")) or version_of(after):
        return
    if after.id not in request.engine.workbench.rules_watches[request.checkout.root].with_a_line:
        return
    if before.state == "live" and after.state == "forgotten":
        yield f"Its line is still in {path}, where agents that load the file still read it."
    elif meaning_of(before.content) != meaning_of(after.content) and after.action != "undo":
        yield f"It no longer follows its line in {path}, which keeps its own words."


def _on_others(engine: Engine, change: ChangeRecord) -> Iterator[str]:
    others = [pair for pair in revised_in(engine, change) if pair[1].id != change.memory_id]
    if subfacts := [memory_view(after) for before, after in others if before.state != after.state]:
        yield f"With it {'came back' if subfacts[0]['state'] == 'live' else 'went'} {named(subfacts)}."
    for before, after in others:
        if before.state == after.state and (news := [*_news(engine, before, after)]):
            yield f"{quoted(after.content, after.heading)} now {' and '.join(news)}."
            yield from _consequences(engine, before, after)


def _news(engine: Engine, before: Memory, after: Memory) -> Iterator[str]:
    """What differs, apart from the text and from what the action's name says. Each follows "It now"."""

    def other(memory_id: str) -> str:
        return (
            quoted(found.content, found.heading) if (found := engine.catalog.find(memory_id)) else memory_id
        )

    if after.state == "merged" != before.state:
        yield f"is merged into {other(after.details['merged_into'])}"
    elif after.state != before.state and (after.action, after.state) not in _PLAIN_STATES:
        yield f"is {after.state}"
    if after.pinned != before.pinned and after.action not in ("pin", "unpin"):
        yield "is pinned" if after.pinned else "is unpinned"
    if (after.scope, str(after.anchor)) != (before.scope, str(before.anchor)):
        lost = f", and no longer on {before.anchor}" if before.anchor and not after.anchor else ""
        yield f"is {_place(after)}{lost}"
    if after.branch_id != before.branch_id and after.scope == "project":
        yield f"is told only {on_branch(after.branch_name)}" if after.branch else "is told on every branch"
    rule, old_rule = after.details.get("rule"), before.details.get("rule")
    if rule and (rule != old_rule or str(after.chosen_anchor) != str(before.chosen_anchor)):
        replaced = old_rule and rule_text(old_rule) != rule_text(rule)
        instead = f", in place of {named_rule(old_rule)}" if old_rule and replaced else ""
        yield f"has {placed_rule(rule, after.chosen_anchor)}{instead}"
    elif old_rule and not rule:
        yield f"lacks {named_rule(old_rule)}"
    yield from trigger_news(triggers_of(before), triggers_of(after))
    for memory_id in sorted({*after.details.get("apart_from", ())} - {*before.details.get("apart_from", ())}):
        yield f"is kept apart from {other(memory_id)}"


def _consequences(engine: Engine, before: Memory, after: Memory) -> Iterator[str]:
    yield from _on_offered_rule(before, after)
    if after.state == "merged" != before.state and (
        into := engine.catalog.find(after.details["merged_into"])
    ):
        for key in MAX_TRIGGERS:
            if left := absent_from(into.details.get(key, []), key, after.details.get(key, [])):
                yield f"The other has no room for {listed(key, left)}."
    if proposal := engine.records.proposals.of(after.id):
        history = engine.tables[engine.catalog.get(after.id).scope].history(after.id)
        was_waiting, is_waiting = (
            proposal.is_waiting(upto, [each for each in history if each.revision <= upto.revision])
            for upto in (before, after)
        )
        if was_waiting != is_waiting:
            yield f"The proposal of {proposal.author} {'is back in' if is_waiting else 'has left'} review."
    if after.is_lesson and after.wording == after.revision and engine.records.surfacings.latest(before):
        kept = " How often its rule was kept still counts." if "rule" in after.details else ""
        yield f"Its evidence starts again with the new words.{kept}"


def _on_pause(engine: Engine, change: ChangeRecord) -> Iterator[str]:
    lesson = engine.catalog.find(change.memory_id)
    if not (lesson and engine.ledger.trials.get(lesson.id)):
        return
    own = [pair for pair in revised_in(engine, change) if pair[1].id == lesson.id] or [(lesson, lesson)]
    now = lesson.id in engine.enforcements
    enforced = next(((old, new) for key, old, new in change.enforcements if key == lesson.id), (now, now))
    earlier = obstacle_to_trial(own[0][0], is_enforced=bool(enforced[0]))
    obstacle = obstacle_to_trial(own[-1][1], is_enforced=bool(enforced[1]))
    if bool(obstacle) != bool(earlier):
        yield f"Its trial is paused, as {obstacle}." if obstacle else "Its trial goes on."


def _on_offered_rule(before: Memory, after: Memory) -> Iterator[str]:
    proposed, earlier = after.details.get("proposed_rule"), before.details.get("proposed_rule")
    if proposed and proposed != earlier:
        yield f"As a proposal, {named_rule(proposed['rule'])} waits for a person in review."
    elif earlier and not proposed and earlier["rule"] != after.details.get("rule"):
        yield f"The rule that {earlier['author']} proposed has left review."
    elif after.reason == DECLINED:
        yield "Review no longer suggests a rule for these words."


def _on_enforcement(change: ChangeRecord) -> Iterator[str]:
    for memory_id, before, after in change.enforcements:
        whose = "Its" if memory_id == change.memory_id else "The other's"
        if after and not before:
            yield f"On this machine, {what_enforcing_does(after['details']['rule'])}."
        elif before and not after and change.action != "stop enforcing":
            yield f"{whose} rule is no longer enforced."
        elif before and after and any(before[key] != after[key] for key in ("details", "anchor")):
            yield f"{whose} rule is enforced in this version."


def _on_trial(change: ChangeRecord) -> Iterator[str]:
    if change.trial and change.trial[1]:
        yield "While the trial runs, it is withheld from some conversations."


def _on_secrets(given: str) -> Iterator[str]:
    if redact(given) != given:
        yield "A secret in its text was redacted."


def _place(memory: Memory) -> str:
    if memory.scope == "user":
        return f"on {memory.anchor} in all your projects" if memory.anchor else "for all your projects"
    return f"on {memory.anchor}" if memory.anchor else "for the whole project"
