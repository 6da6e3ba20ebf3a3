"""What is shared with the team, through files in the repository or through `host`."""

from collections import defaultdict
from collections.abc import Iterator

from pmb_lsp.contract.views import SharedView, Sharing
from pmb_lsp.domain.memory import text_identity
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.shapes import memory_view
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.engine.team.folder import PAST_THE_LIMIT
from pmb_lsp.engine.team.sync import follow_shared_files
from pmb_lsp.exchange.shared_files import FOLDER


def list_shared(request: Request) -> Sharing:
    """A file that repeats one of the person's own lessons is listed with that lesson."""
    engine = request.engine
    with engine.workbench.sharing:
        follow_shared_files(request)
        folder = engine.workbench.shared_folders[request.checkout.root]
        with engine.locked():
            found = {
                name: request.catalog.find(each) for name, each in (folder.owners | folder.twins).items()
            }
        lessons: list[SharedView] = [
            {**memory_view(each), "file": f"{FOLDER}/{name}", "shared": True}
            for name, each in sorted(found.items())
            if each
            and (
                request.is_shared(each.id)
                if name in folder.owners
                else each.identity == text_identity(folder.lessons[name].text)
            )
        ]
        listed = {each["file"] for each in lessons}
        problems = [*_problems(folder, listed)]
    return {"lessons": lessons, "problems": problems + _folders_not_read(request)}


def hidden(request: Request, ids: list[str]) -> list[str]:
    with request.engine.locked():
        found = {each: request.catalog.find(each) for each in ids}
        return [each for each in ids if (memory := found[each]) and not request.is_visible(memory)]


def _problems(folder: SharedFolder, listed: set[str]) -> Iterator[str]:
    faults = folder.refused | folder.unreadable
    if PAST_THE_LIMIT in faults.values():
        yield f"{FOLDER} has {len(folder.stamps):,} files, and {PAST_THE_LIMIT}"
    for name, fault in sorted(faults.items()):
        if fault != PAST_THE_LIMIT:
            kept = ". Its last good lesson is kept" if f"{FOLDER}/{name}" in listed else ""
            yield f"{FOLDER}/{name} was skipped: {fault}{kept}"
    by_id = defaultdict(list)
    for name, lesson in sorted(folder.lessons.items()):
        by_id[lesson.id].append(f"{FOLDER}/{name}")
    for names in (each for file_id, each in by_id.items() if file_id and len(each) > 1):
        yield f"{' and '.join(names)} have the same id, but are not one lesson. Remove the copy's `id`"
    for name in sorted(folder.twins.keys() | folder.owners.keys() - faults.keys()):
        if f"{FOLDER}/{name}" not in listed:
            yield f"{FOLDER}/{name} was skipped: you have corrected or erased what it says"
    for name in sorted(folder.awaited):
        yield f"{FOLDER}/{name} waits for {folder.lessons[name].anchor}, which is not in this checkout"


def _folders_not_read(request: Request) -> list[str]:
    above = {
        path.partition(f"/{FOLDER}/")[0]
        for path in request.tracker.listing.paths().files
        if f"/{FOLDER}/" in path
    }
    advice = f"only {FOLDER} at the project's root is read. Move its files there, and give them anchors"
    return [f"{each}/{FOLDER} was skipped: {advice}" for each in sorted(above)]
