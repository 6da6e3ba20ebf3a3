"""Acting on several memories at once: what a selection of rows offers, and the answer to such a change."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypedDict, cast

from pmb_lsp.contract.views import Action, Changed, Done
from pmb_lsp.domain.errors import InvalidInputError

MAX_SELECTED = 2_000  # as many as a batch records
Verb = Literal["confirm", "pin", "unpin", "share", "unshare", "restore", "forget"]

# In the order of a menu. Each has the field that turns it into its opposite, if it has one.
_COMMANDS = {
    "pmb.confirm": None,
    "pmb.restore": None,
    "pmb.pin": "pinned",
    "pmb.share": "shared",
    "pmb.forget": None,
}


class Failure(TypedDict):
    id: str
    error: str


class SelectionChanged(Done):
    changed: list[Changed]  # each as if it had been the only one
    unchanged: list[str]  # the ids of those that were so already
    failed: list[Failure]


class SelectionMenu(TypedDict):
    summary: str
    actions: list[Action]


class SelectionApi(Protocol):
    def change(self, *, verb: Verb, ids: list[str], revisions: dict[str, int]) -> SelectionChanged:
        """`revisions` has, by id, the one that the person saw."""


class _Choice(NamedTuple):
    """The label counts: "Seen" and "Keep it as it is" are one command, but not one decision."""

    command: str
    label: str
    is_on: bool


def distinct_ids(ids: Sequence[object]) -> list[str]:
    if not ids or not all(isinstance(each, str) for each in ids):
        raise InvalidInputError("ids must be a list of one or more ids")
    distinct = [*dict.fromkeys(str(each).strip().upper() for each in ids)]
    _require_few(distinct)
    return distinct


def verb_of(command: str, is_on: Callable[[str], bool]) -> Verb:
    if command not in _COMMANDS:
        raise InvalidInputError(f"{command} takes one id. Only {', '.join(_COMMANDS)} take ids")
    name, switch = command.removeprefix("pmb."), _COMMANDS[command]
    return cast(Verb, f"un{name}" if switch and not is_on(switch) else name)


def suits_a_selection(action: Action) -> bool:
    """It needs no typing and no question, and its argument says only which memory was seen."""
    if action["command"] not in _COMMANDS or action.get("asks") or action.get("confirm"):
        return False
    return action["argument"].keys() - {_COMMANDS[action["command"]]} == {"id", "revision"}


def selection_menu(rows: Sequence[Sequence[Action]]) -> SelectionMenu:
    """From the actions that each row came with. An action goes to those of the rows that offer it."""
    _require_few(rows)
    seen: dict[_Choice, dict[str, int]] = {}
    for action in (action for row in rows for action in row if suits_a_selection(action)):
        command, argument = action["command"], action["argument"]
        choice = _Choice(command, action["label"], argument.get(_COMMANDS[command] or "") is not False)
        seen.setdefault(choice, {})[argument["id"]] = argument["revision"]
    order = sorted(seen, key=lambda each: ([*_COMMANDS].index(each.command), not each.is_on))
    actions = [_on_each(choice, seen[choice], len(rows)) for choice in order]
    remark = "" if actions else ", but no action here can be taken on several at once"
    return {"summary": f"{len(rows):,} selected{remark}", "actions": actions}


def _on_each(choice: _Choice, revisions: dict[str, int], selected: int) -> Action:
    how_many = f"{selected:,}" if len(revisions) == selected else f"{len(revisions):,} of {selected:,}"
    argument: dict[str, Any] = {"ids": [*revisions], "revisions": revisions}
    if switch := _COMMANDS[choice.command]:
        argument[switch] = choice.is_on
    return Action(label=f"{choice.label} ({how_many})", command=choice.command, argument=argument)


def _require_few(selected: Sequence[object]) -> None:
    if len(selected) > MAX_SELECTED:
        raise InvalidInputError(f"a selection holds at most {MAX_SELECTED:,} memories, not {len(selected):,}")
