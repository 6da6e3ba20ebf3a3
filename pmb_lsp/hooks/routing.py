"""Which projects hear of an event, when the agent was started in a folder above repositories."""

from __future__ import annotations

import os

from pmb_lsp.workspace import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pmb_lsp.agents.events import Event

_MAX_WORDS = 40
_MAX_REPOSITORIES = 3  # each takes a call to its engine


def routes(root: str, event: Event) -> list[tuple[str, Event]]:
    """The conversation's project, and the repositories below it that the event touches and that have a store.

    A hook makes no store for a folder that only holds repositories. A stop touches nothing, so it goes to the
    engines that are running, and those that have not heard of the conversation pass it over.
    """
    if projects.common_git_folder(root):
        return [(root, event)]
    checkouts = (projects.git_roots(os.path.realpath(path)) for path in _touched(event))
    below = dict.fromkeys(each for each in checkouts if each and each[0].startswith(os.path.join(root, "")))
    stored = [checkout for checkout, _ in below if _needs_events(projects.project_roots(checkout)[1])]
    is_left_out = projects.only_holds_repositories(root) and not projects.has_store(root)
    own = [] if is_left_out else [(root, event)]
    touched: list[tuple[str, Event]] = [
        (checkout, {**event, "from_above": True}) for checkout in stored[:_MAX_REPOSITORIES]
    ]
    running = projects.repositories_with_engines(root) if event["kind"] == "stop" else []
    others = [each for each in running if each not in {repository for _, repository in below}]
    return own + touched + [(each, {**event, "from_above": True, "is_passing": True}) for each in others]


def _needs_events(repository: str) -> bool:
    """A user-wide rule is enforced even where there is no store yet."""
    return projects.has_store(repository) or projects.is_enforcing(repository)


def _touched(event: Event) -> list[str]:
    """Any word of a command may be a path, as in `cd app` or `cat app/pay.py`."""
    words = (
        word.strip("\"'();&|<>") for word in event.get("command", "").split(None, _MAX_WORDS)[:_MAX_WORDS]
    )
    # A file that is about to be written may be in a folder that is not there yet.
    files, named = (
        [os.path.join(event["cwd"], each) for each in names if "\0" not in each]
        for names in (event.get("paths", ()), words)
    )
    return [event["cwd"], *files, *(path for path in named if os.path.exists(os.path.dirname(path)))]
