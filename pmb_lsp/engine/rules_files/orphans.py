"""The lines of an exported block that no shared file stands behind. They are rules like any others."""

from dataclasses import replace
from functools import cache

from pmb_lsp.code.anchors.written import path_in
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.memory import Memory, plain, text_identity
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.memories import selection
from pmb_lsp.engine.state.shared_folder import SharedFolder
from pmb_lsp.engine.team.folder import look_at, read_changed
from pmb_lsp.engine.team.sync import has_unread_files
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.block import intact_block, one_line
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.workspace.checkout import git
from pmb_lsp.workspace.files import read_source

_COMMITS_SEARCHED = 200


def orphaned_rules(request: Request, path: str, text: str) -> list[MarkdownItem]:
    """Call it outside the lock.

    While the checkout has shared files, a line that one of them used to say is only out of date.
    """
    if not (block := intact_block(text)):
        return []
    shared = _shared_texts(request)
    removed = cache(lambda: _removed_from_files(request))

    def is_stale(words: str) -> bool:
        return bool(shared) and (_was_shared(request, words) or f" {words} " in removed())

    return [
        MarkdownItem(
            "", plain(entry.text), lines=range(line, line + 1), path=path, glob=path_in(entry.anchor)
        )
        for line, entry in block.entries.items()
        if entry.text and entry.text not in shared and not is_stale(entry.text)
    ]


def restore_orphans(request: Request, path: str, *, dry_run: bool) -> list[Memory]:
    """Brings back, with their rules and evidence, the lessons of a block whose shared files were deleted."""
    text = read_source(request.checkout.root / path) or ""
    rules = [] if is_agent(request.author) else orphaned_rules(request, path, text)
    with request.engine.locked():
        twins = (twin for each in rules for twin in request.engine.ever_identical(text_identity(each.text)))
        here = {each.id: each for twin in twins if (each := request.catalog.find(twin.id))}
        shares = request.engine.records.shares
        live = {each.identity for each in here.values() if each.state == "live"}
        wanted = {text_identity(each.text) for each in rules} - live
        archived = (each for each in here.values() if each.state == "archived" and each.action != "unshare")
        lost = [each for each in archived if each.identity in wanted and shares.names_of(each.id)]
    if lost and not dry_run:
        selection.change(replace(request, key=None), "restore", [each.id for each in lost], {})
    return lost


def _shared_texts(request: Request) -> set[str]:
    """It waits for no lock, since the rules files may be read while a shared file is written."""
    root = request.checkout.root
    if not has_unread_files(request):
        return {
            one_line(each.text)
            for each in request.engine.workbench.shared_folders[root].lessons.copy().values()
        }
    unread = SharedFolder()
    read_changed(request.checkout, unread, look_at(request.checkout, unread).stamps, held=())
    return {one_line(each.text) for each in unread.lessons.values()}


def _was_shared(request: Request, words: str) -> bool:
    with request.engine.locked():
        twins = request.engine.ever_identical(text_identity(words))
        return any(request.engine.records.shares.names_of(each.id) for each in twins)


def _removed_from_files(request: Request) -> str:
    """What changed and removed files used to say, as one line. A new clone has that only in git."""
    options = ("--patch", "--unified=1000", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
    latest = (f"-{_COMMITS_SEARCHED}", "--diff-filter=DM", "--format=", "--no-show-signature")
    patches = git(request.checkout, "log", *options, *latest, "--", FOLDER) or ""
    return f" {one_line(' '.join(line[1:] for line in patches.splitlines() if line[:1] in '- '))} "
