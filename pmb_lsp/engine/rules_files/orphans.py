"""The lines of an exported block that no shared file stands behind. They are rules like any others."""

from functools import cache

from pmb_lsp.code.anchors.written import path_in
from pmb_lsp.domain.memory import plain, text_identity
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.team.sync import follow_shared_files
from pmb_lsp.exchange.records import MarkdownItem
from pmb_lsp.exchange.rules_files.block import intact_block, one_line
from pmb_lsp.exchange.shared_files import FOLDER
from pmb_lsp.workspace.checkout import git

_COMMITS_SEARCHED = 200


def orphaned_rules(request: Request, path: str, text: str) -> list[MarkdownItem]:
    """Call it outside the lock.

    While the checkout has shared files, a line that one of them used to say is only out of date.
    """
    if not (block := intact_block(text)):
        return []
    with request.engine.workbench.sharing:
        follow_shared_files(request)
        folder = request.engine.workbench.shared_folders[request.checkout.root]
        shared, has_files = {one_line(each.text) for each in folder.lessons.values()}, bool(folder.stamps)
    removed = cache(lambda: _removed_from_files(request))

    def is_stale(words: str) -> bool:
        return has_files and (_was_shared(request, words) or f" {words} " in removed())

    return [
        MarkdownItem(
            "", plain(entry.text), lines=range(line, line + 1), path=path, glob=path_in(entry.anchor)
        )
        for line, entry in block.entries.items()
        if entry.text and entry.text not in shared and not is_stale(entry.text)
    ]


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
