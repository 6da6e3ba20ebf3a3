"""Ties goals, decisions and activity to the branch that they are recorded on, and says who is told them."""

from collections.abc import Iterable
from dataclasses import replace

from pmb_lsp.domain.author import remote_token
from pmb_lsp.domain.memory import EVENT_KINDS, WORK_KINDS, Details, Draft, Memory
from pmb_lsp.engine.branches.upkeep import branches_of, follow_branches, is_checked_out, place_here
from pmb_lsp.engine.checkout.request import BRIEFLY, Request
from pmb_lsp.workspace.merges import is_shallow
from pmb_lsp.workspace.refs import DETACHED, checkout_name, current_branch


def origin_of_work(request: Request) -> Details:
    """The branch and the checkout. Nothing says which branch an agent on another machine is on."""
    if remote_token(request.author) is not None:
        return Details(checkout=request.author)
    origin, place = Details(checkout=checkout_name(request.checkout)), place_here(request)
    return origin | {"on_branch": place} if place else origin


def is_work(draft: Draft) -> bool:
    return draft.kind in WORK_KINDS and draft.scope == "project"


def with_origin(draft: Draft, origin: Details) -> Draft:
    details = draft.details | origin
    if draft.kind not in EVENT_KINDS:  # only events say where work stopped
        del details["checkout"]
    return replace(draft, details=details)


def told_here(request: Request, memories: Iterable[Memory], patience: float = BRIEFLY) -> list[Memory]:
    """Without the work of other branches. Of a goal or decision that several recorded, the first is kept."""
    engine, given = request.engine, list(memories)
    if any(each.branch for each in given):
        own = _branches_here(request, given, patience)
        with engine.locked():  # some may just have merged
            now = [(each.branch and engine.catalog.find(each.id)) or each for each in given]
        given = [each for each in now if not each.branch or each.branch["id"] in own]
    firsts: dict[object, Memory] = {}
    for memory in given:
        firsts.setdefault(_gist(memory), memory)
    return list(firsts.values())


def own_events(request: Request, memories: Iterable[Memory]) -> list[Memory]:
    """The checkout's own, then those that name no checkout: imported, or stored by an earlier version."""
    here = request.author if remote_token(request.author) is not None else checkout_name(request.checkout)
    events = [each for each in memories if each.kind in EVENT_KINDS and each.scope == "project"]
    return [each for origin in (here, None) for each in events if each.details.get("checkout") == origin]


def abandoned_work(request: Request, patience: float = BRIEFLY) -> list[Memory]:
    """That of branches that are gone, and were not merged."""
    follow_branches(request, patience)
    with request.engine.locked():
        work = request.engine.catalog.on_branches()
        alive = {key for key, branch in branches_of(request.engine, work).items() if not branch.is_gone}
    return [each for each in work if each.branch and each.branch["id"] not in alive]


def why_abandoned(request: Request, memory: Memory) -> str:
    name = memory.branch_name
    end = (
        "it was recorded on a detached head, which was left"
        if name == DETACHED
        else f"its branch {name} was deleted"
    )
    doubt = ". This clone is shallow, so a merge may have gone unseen" if is_shallow(request.checkout) else ""
    return f"{end} before this work was merged, so no agent is told it{doubt}"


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
