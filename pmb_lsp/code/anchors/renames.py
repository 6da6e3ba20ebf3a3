"""Follows a file that has no text to know it by, through the renames that git detects."""

from pmb_lsp.workspace.checkout import Checkout, git

_RENAMES = ("-z", "--name-status", "--find-renames", "--diff-filter=R")


def renamed_to(checkout: Checkout, path: str) -> str | None:
    """Where the file is now, if its renames are staged or committed."""
    seen = {path}
    while (moved := _last_rename(checkout, path)) and moved not in seen:
        if (checkout.root / moved).is_file():
            # Git pairs any empty file with any other.
            return moved if (checkout.root / moved).stat().st_size else None
        seen.add(path := moved)
    return None


def _last_rename(checkout: Checkout, path: str) -> str | None:
    if staged := _renames(checkout, "diff-index", "--cached", "HEAD").get(path):
        return staged
    commit = (git(checkout, "rev-list", "-1", "HEAD", "--", path) or "").strip()
    return _renames(checkout, "diff-tree", "-r", "--no-commit-id", commit).get(path) if commit else None


def _renames(checkout: Checkout, command: str, *arguments: str) -> dict[str, str]:
    fields = (git(checkout, command, *_RENAMES, *arguments, "--") or "").split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))
