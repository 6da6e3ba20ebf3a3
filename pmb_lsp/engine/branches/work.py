"""Ties goals, decisions and activity to the branch that they are recorded on, and says who is told them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ulid import ULID

from pmb_lsp.domain.author import remote_token
from pmb_lsp.domain.memory import EVENT_KINDS, WORK_KINDS, Details, Draft, Memory
from pmb_lsp.engine.branches.upkeep import branches_of, follow_branches, is_checked_out, place_here
from pmb_lsp.engine.checkout.request import BRIEFLY, PATIENTLY, Request
from pmb_lsp.workspace.merges import is_shallow
from pmb_lsp.workspace.refs import DETACHED, checkout_made_at, checkout_name, current_branch


def origin_of_work(request: Request, edited: tuple[str, float] | None = None) -> Details:
    """The branch and the checkout to record work under. A remote agent's branch is unknown."""
    if remote_token(request.author) is not None:
        return Details(checkout=request.author)
    origin, place = Details(checkout=checkout_name(request.checkout)), place_here(request, edited)
    return origin | {"on_branch": place} if place else origin


def is_work(draft: Draft) -> bool:
    return draft.kind in WORK_KINDS and draft.scope == "project"


def with_origin(draft: Draft, origin: Details) -> Draft:
    details = draft.details | origin
    if draft.kind not in EVENT_KINDS:  # only events say where work stopped
        del details["checkout"]
    return replace(draft, details=details)


def told_here(request: Request, memories: Iterable[Memory], patience: float = BRIEFLY) -> list[Memory]:
    """Leaves out other branches' work, and gives each goal the status that it has on this branch.

    If this branch and the project have the same goal or decision, only the first is kept.
    """
    engine, given = request.engine, list(memories)
    if any(each.branch_places for each in given):
        own = _branches_here(request, given, patience)
        with engine.locked():  # some may just have merged
            now = [(each.branch_places and engine.catalog.find(each.id)) or each for each in given]
        given = [each.as_on(own) for each in now if not each.branch or each.branch["id"] in own]
    firsts: dict[object, Memory] = {}
    for memory in given:
        firsts.setdefault(_gist(memory), memory)
    return list(firsts.values())


def own_events(request: Request, memories: Iterable[Memory]) -> Iterator[Memory]:
    """This checkout's events, then those that name no checkout: imported, or stored by an earlier version."""
    here = request.author if remote_token(request.author) is not None else checkout_name(request.checkout)
    made_at = checkout_made_at(request.checkout)  # git gives a removed worktree's name to the next one
    unnamed = []
    for each in (each for each in memories if each.kind in EVENT_KINDS and each.scope == "project"):
        if "checkout" not in each.details:
            unnamed.append(each)
        elif each.details["checkout"] == here and _stored_at(each) >= made_at:
            yield each
    yield from unnamed


def abandoned_work(request: Request) -> list[Memory]:
    """The memories of branches that were deleted before they merged."""
    follow_branches(request, BRIEFLY)
    with request.engine.locked():
        work = request.engine.catalog.on_branches()
        alive = {key for key, branch in branches_of(request.engine, work).items() if not branch.is_gone}
    return [each for each in work if each.branch and each.branch["id"] not in alive]


def is_abandoned(request: Request, memory: Memory) -> bool:
    if not memory.branch:
        return False
    follow_branches(request, PATIENTLY)
    with request.engine.locked():
        place = request.catalog.get(memory.id).branch  # it may just have merged
        branch = request.engine.records.branches.get(place["id"]) if place else None
    return place is not None and (branch is None or branch.is_gone)


def why_abandoned(request: Request, memory: Memory) -> str:
    name = memory.branch_name
    end = (
        "it was recorded on a detached head, which was left"
        if name == DETACHED
        else f"its branch {name} was deleted"
    )
    doubt = ". This clone is shallow, so a merge may have gone unseen" if is_shallow(request.checkout) else ""
    return f"{end} before this work was merged, so no agent is told it{doubt}"


def _stored_at(memory: Memory) -> float:
    """An event's own time may be backdated, and a merge revises it."""
    return ULID.from_str(memory.id).timestamp


def _gist(memory: Memory) -> object:
    if not is_work(memory) or memory.kind in EVENT_KINDS:
        return memory.id
    return memory.kind, memory.content, memory.project, str(memory.chosen_anchor), memory.is_open_goal


def _branches_here(request: Request, memories: list[Memory], patience: float) -> set[str]:
    follow_branches(request, patience)
    if remote_token(request.author) is not None:
        return set()
    with request.engine.locked():
        branches = branches_of(request.engine, memories)
    name, checkout = current_branch(request.checkout), checkout_name(request.checkout)
    return {key for key, branch in branches.items() if is_checked_out(branch, name, checkout)}
