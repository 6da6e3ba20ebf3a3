"""What a person can do to a memory now. Every menu and button comes from here."""

from functools import partial

from pmb_lsp.contract.sentences import named, quoted
from pmb_lsp.contract.views import Action, ListedMemory, Offer
from pmb_lsp.domain.author import is_teammate
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import printable
from pmb_lsp.engine.checkout.request import Located, Request
from pmb_lsp.engine.memories.proposals import offered_rule
from pmb_lsp.engine.memories.relatives import active_subfacts, erased_with
from pmb_lsp.engine.memories.undo import last_change
from pmb_lsp.engine.rules_files.lessons import follows_its_file
from pmb_lsp.engine.shapes import action_on, memory_view
from pmb_lsp.engine.team.files import file_of, outdated_anchor
from pmb_lsp.exchange.shared_files import FOLDER


def menu_of(request: Request, located: Located, listed: ListedMemory) -> list[Action]:
    memory, engine = located.memory, request.engine
    is_live, is_local = memory.state == "live", memory.scope == "project"
    is_lesson, is_on_trial = is_live and memory.is_lesson, listed["trial"] in ("running", "paused")
    file, offer, anchor = file_of(request, memory), anchor_offer(request, located), memory.chosen_anchor
    with engine.locked():
        change, erased = last_change(engine, request.catalog.get(memory.id)), erased_with(engine, memory)
        can_be_tried = is_lesson and engine.ledger.evidence(memory, located.state).can_be_tried
        can_move = is_live and not (memory.parent_id or active_subfacts(engine, memory))
        is_followed = is_live and follows_its_file(engine, memory)
    rules_file = memory.details["rules_file"] if is_followed else None  # which decides its words and anchor
    is_portable = not file and (anchor is None or anchor.kind in ("file", "glob"))
    rule_label, always = "Edit its rule" if "rule" in memory.details else "Add a rule", listed["always"]
    on, can_confirm = (
        partial(action_on, memory),
        is_live and listed["stale"] and located.state not in ("ambiguous", "waiting"),
    )
    can_enforce = is_lesson and "rule" in memory.details and not listed["enforced"]
    menu = [
        (not is_live and memory.state != "superseded", on("Restore", "pmb.restore")),
        (can_confirm, on("Still true", "pmb.confirm")),
        (rules_file, on(printable(f"Edit its line in {rules_file}"), "pmb.locate", rulesFile=True)),
        (is_live, on("Reword it here only" if rules_file else "Edit", "pmb.edit", asks="text")),
        (is_lesson, on("Mark followed", "pmb.markFollowed")),
        (is_lesson, on("Mark ignored", "pmb.markIgnored")),
        (is_live, on("Unpin" if memory.pinned else "Pin", "pmb.pin", pinned=not memory.pinned)),
        *((True, action) for action in _accepting_a_rule(memory)),
        (is_lesson, on(rule_label, "pmb.edit", asks="rule")),
        (can_enforce, on("Enforce its rule", "pmb.edit", enforce=True)),
        (listed["enforced"], on("Stop enforcing its rule", "pmb.edit", enforce=False)),
        (is_lesson and not always, on("Give it at every start", "pmb.edit", always=True)),
        (is_lesson and always, on("Stop giving it at every start", "pmb.edit", always=False)),
        (
            is_lesson,
            on("Edit its commands" if listed["commands"] else "Add commands", "pmb.edit", asks="commands"),
        ),
        (is_lesson, on("Edit its phrases" if listed["when"] else "Add phrases", "pmb.edit", asks="when")),
        (is_live and not rules_file, on("Re-anchor", "pmb.edit", asks="anchor")),
        (can_be_tried and not is_on_trial, on("Start a trial", "pmb.trial", on=True)),
        (is_on_trial, on("Stop its trial", "pmb.trial", on=False)),
        (is_live and memory.anchor, on("Go to its code", "pmb.locate")),
        (memory.session, on("Show where it came from", "pmb.origin")),
        (memory.is_lesson, on("Why was it told, or not?", "pmb.why")),
        (True, on("Show its history", "pmb.history")),
        (change, on("Undo the last change", "pmb.undo", change=change and change.id)),
        (is_live and memory.branch, on("Keep it for the project", "pmb.move", scope="project")),
        (can_move and not is_local, on("Keep to this project", "pmb.move", scope="project")),
        (can_move and is_local and is_portable, on("Use in all my projects", "pmb.move", scope="user")),
        (is_lesson and is_local and not file, on("Share with the team", "pmb.share", shared=True)),
        (is_lesson and file, on("Stop sharing", "pmb.share", shared=False)),
        (is_live, on("Forget", "pmb.forget")),
        (True, _erasure(memory, erased, file)),
    ]
    return [*([offer["action"]] if offer else []), *(action for applies, action in menu if applies)]


def anchor_offer(request: Request, located: Located) -> Offer | None:
    """Teammates would look for a shared lesson's code under its old name."""
    if located.memory.state != "live" or (outdated := outdated_anchor(request, located)) is None:
        return None
    name, anchor = outdated
    message = f"its code is now {anchor.portable}, but {FOLDER}/{name} has the old anchor"
    action = action_on(located.memory, "Write the new anchor to its file", "pmb.edit", anchor=str(anchor))
    return {"message": message, "action": action}


def _accepting_a_rule(lesson: Memory) -> list[Action]:
    if (rule := offered_rule(lesson)) is None:
        return []
    return [action_on(lesson, printable(f"Accept {rule.words}"), "pmb.accept", proposal=rule.stamp)]


def _erasure(memory: Memory, others: list[Memory], file: str | None) -> Action:
    sentences = [f"Erase {quoted(memory.content, memory.heading)} and its history for good?"]
    if others:
        sentences.append(f"That also erases {named([*map(memory_view, others)])}.")
    if file and not is_teammate(memory.author):
        sentences.append(f"It removes {FOLDER}/{file}.")
    action = action_on(memory, "Erase for good", "pmb.delete", along=[each.id for each in others])
    return {**action, "confirm": " ".join(sentences)}
