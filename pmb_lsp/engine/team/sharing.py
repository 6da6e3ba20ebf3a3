"""What is shared with the team, through files in the repository or through `host`."""

from pmb_lsp.contract.views import SharedView, Sharing
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.shapes import memory_view
from pmb_lsp.engine.team.sync import read_shared_files
from pmb_lsp.exchange.shared_files import FOLDER


def list_shared(request: Request) -> Sharing:
    engine, find = request.engine, request.engine.catalog.find
    with engine.workbench.sharing:
        problems = read_shared_files(request)
    with engine.locked():
        shares = (each for each in engine.records.shares.all().values() if each.digests)
        lessons = [_view(request, m, each.name) for each in shares if (m := find(each.memory_id))]
    return {"lessons": lessons, "problems": problems}


def hidden(request: Request, ids: list[str]) -> list[str]:
    with request.engine.locked():
        found = {each: request.engine.catalog.find(each) for each in ids}
        return [each for each in ids if (memory := found[each]) and not request.is_visible(memory)]


def _view(request: Request, memory: Memory, name: str) -> SharedView:
    is_shared = (request.checkout.root / FOLDER / name).exists()
    return {**memory_view(memory), "file": f"{FOLDER}/{name}", "shared": is_shared}
