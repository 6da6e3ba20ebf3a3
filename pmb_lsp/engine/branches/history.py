"""Works out from git what has become of a branch since it was last seen. It stores nothing."""

import hashlib
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from pmb_lsp.code.changes import CLOCK_TICK_SECONDS
from pmb_lsp.domain.redaction import redact
from pmb_lsp.store.branches import Branch
from pmb_lsp.workspace.merges import has_merged, is_ancestor, merged_under_name, orphaned_tips, second_parent
from pmb_lsp.workspace.refs import DETACHED, Entry, Refs

_COMMITTED = re.compile(r"(commit|cherry-pick|revert|am)\b")
# A rebase or a merge counts as the branch's own commit only if the branch had unmerged commits before.
_REWRITTEN = re.compile(r"(rebase|pull).*\(finish\)|(merge|pull).*: Merge made")
_SWITCHED = re.compile(r"checkout: moving from ([^ ]+) to ([^ ]+)")
_RENAMED = re.compile(r"Branch: renamed refs/heads/([^ ]+) to refs/heads/([^ ]+)")
_EARLIER_TIPS = 10


def followed(branch: Branch, refs: Refs, others: Sequence[Branch] = ()) -> Branch:
    """The branch as git has it now. `others` are the branches that have vanished since the last look."""
    if branch.name == DETACHED and not branch.is_gone:
        branch = _followed_detached(branch, refs)
    elif found := _find(branch, refs):
        name, entries = found
        branch = _now_at(_with_commits(branch, entries), name, refs)
    elif not branch.is_gone and (branch.checkout or branch.name not in refs.remote):
        branch = _ended(branch, refs, others)
    if branch.is_gone and (heir := _heir(branch, refs)):
        branch = _now_at(branch, heir, refs)
    return branch


def with_merges(branch: Branch, refs: Refs, unmerged: set[tuple[str, str, bool]]) -> Branch:
    """Counts the branch's commits that have merged. `unmerged` caches the comparisons that found none."""

    def is_merged(tip: str, *, is_last: bool) -> bool:
        for into in (each for each in refs.default_tips if (tip, each, is_last) not in unmerged):
            if has_merged(refs.checkout, tip, into, is_last=is_last):
                return True
            unmerged.add((tip, into, is_last))
        return False

    count = len(branch.commits)
    picked = {
        each.commit for each in refs.log_of(refs.default or "") if each.message.startswith("cherry-pick")
    }
    for number in range(count, max(branch.merged, count - _EARLIER_TIPS), -1):
        tip, is_last = branch.commits[number - 1], number == count
        if (is_last or tip not in picked) and is_merged(tip, is_last=is_last):
            return replace(branch, merged=number)
    # A reviewer may have added commits on the remote, which were merged with the rest.
    pushed = [tip for tip in refs.remote.get(branch.name, ()) if tip not in branch.commits]
    for tip in pushed if branch.merged < count else ():
        if is_ancestor(refs.checkout, branch.commits[-1], tip) and is_merged(tip, is_last=True):
            return replace(branch, merged=count)
    return branch


def bookmark_of(log: Sequence[Entry]) -> str:
    """Names the newest entry in a way that outlasts the expiry of older ones."""
    return f"{log[-1].at} {_digest(log[-1])} {log.count(log[-1])}" if log else ""


def _after(bookmark: str, log: Sequence[Entry]) -> Sequence[Entry] | None:
    """The entries after the bookmarked one, or None if the log no longer has it."""
    if not bookmark:
        return log
    at, digest, count = bookmark.split()
    places = [n for n, each in enumerate(log) if each.at == int(at) and _digest(each) == digest]
    return log[places[int(count) - 1] + 1 :] if len(places) >= int(count) else None


def _digest(entry: Entry) -> str:
    return hashlib.blake2b(repr(entry).encode(), digest_size=4).hexdigest()


def _find(branch: Branch, refs: Refs) -> tuple[str, Sequence[Entry]] | None:
    """Its name now, and what its reflog has gained. A rename takes the reflog along."""
    if branch.name in refs.local and not branch.is_gone:
        log = refs.log_of(branch.name)
        births = [n for n, each in enumerate(log) if each.is_creation]
        if not branch.bookmark:
            return branch.name, log[births[-1] if births else 0 :]
        new = _after(branch.bookmark, log)
        new = log if new is None else new  # git expires old entries
        if not any(each.is_creation for each in new) and not _was_remade_at_once(branch, log, refs):
            return branch.name, new
    for name in refs.local if branch.bookmark else ():
        new = _after(branch.bookmark, refs.log_of(name)) or []
        if name in _later_names(branch.name, new):
            return None if any(each.is_creation for each in new) else (name, new)
    return None


def _was_remade_at_once(branch: Branch, log: Sequence[Entry], refs: Refs) -> bool:
    """A branch that is deleted and made again within a second gets the very same first reflog entry.

    Only a commit that HEAD's reflog has for the first, and that the second lacks, tells them apart.
    """
    if not (branch.checkout and log and log[0].is_creation and branch.bookmark == bookmark_of(log[:1])):
        return False
    since = _after(branch.head_bookmark, refs.head_log(branch.checkout) or []) or []
    own = (each for each in _while_checked_out(branch, since, refs) if _COMMITTED.match(each.message))
    made = {each.commit for each in own if each.at == log[0].at}
    return bool(made - {each.commit for each in log})


def _later_names(name: str, entries: Sequence[Entry]) -> list[str]:
    names = [name]
    for renamed in filter(None, (_RENAMED.match(each.message) for each in entries)):
        if redact(renamed[1]) == names[-1]:
            names.append(redact(renamed[2]))
    return names[1:]


def _with_commits(branch: Branch, entries: Sequence[Entry]) -> Branch:
    tip, commits = branch.tip, dict.fromkeys(branch.commits)
    for each in entries:
        is_unmerged = tip in [*commits][branch.merged :]
        if _COMMITTED.match(each.message) or (is_unmerged and _REWRITTEN.match(each.message)):
            commits[each.commit] = None
        tip = each.commit
    return replace(branch, tip=tip, commits=tuple(commits))


def _now_at(branch: Branch, name: str, refs: Refs) -> Branch:
    tip, commits, bookmark = refs.local[name], branch.commits, bookmark_of(refs.log_of(name))
    has_moved = (name, tip, bookmark) != (branch.name, branch.tip, branch.bookmark) or not branch.seen_at
    if has_moved and tip not in commits and _is_own(branch, name, refs):
        commits += (tip,)
    return replace(
        branch,
        name=name,
        tip=tip,
        commits=commits,
        is_gone=False,
        bookmark=bookmark,
        head_bookmark=bookmark_of(refs.head_log(branch.checkout) or []) if branch.checkout else "",
        seen_at=time.time(),
    )


def _is_own(branch: Branch, name: str, refs: Refs) -> bool:
    """Whether a tip that was not committed here is this branch's work, and not inherited from another."""
    holders = refs.containing(refs.local[name])
    if refs.default in holders:
        return False
    if branch.merged < len(branch.commits) and _has(refs, name, branch.commits[-1]):
        return True
    if arrivals := [
        each for each in refs.log_of(name) if each.commit == refs.local[name] and each.is_creation
    ]:
        return arrivals[-1].message.endswith(f"/{name}")  # it was checked out from a remote
    return holders.count(name) > 1 or set(holders) == {name}


def _followed_detached(branch: Branch, refs: Refs) -> Branch:
    """A detached head ends at a switch to a branch. If that is at the same commit, it takes the work."""
    if (log := refs.head_log(branch.checkout)) is None:
        return _ended(branch, refs)
    new = _after(branch.head_bookmark, log)
    for entry in log if new is None else new:
        if (switch := _SWITCHED.match(entry.message)) and (name := redact(switch[2])) in refs.local:
            if entry.commit != branch.tip:
                return replace(branch, is_gone=True)
            later = [each for each in refs.log_of(name) if each.at >= entry.at]
            return _now_at(_with_commits(branch, later), name, refs)
        branch = _with_commits(branch, [entry])
    if branch.tip not in branch.commits and not refs.containing(branch.tip):
        branch = replace(branch, commits=(*branch.commits, branch.tip))
    return replace(branch, head_bookmark=bookmark_of(log), seen_at=time.time())


def _ended(branch: Branch, refs: Refs, others: Sequence[Branch] = ()) -> Branch:
    """Marks a deleted branch. Git deleted its reflog too, so its last commits are looked for elsewhere."""
    last_seen, log = branch.tip, refs.head_log(branch.checkout) if branch.checkout else None
    if log and (new := _after(branch.head_bookmark, log)) is not None:
        branch = _with_commits(branch, _while_checked_out(branch, new, refs))
    found = _named_in_merges(branch, refs)
    if not found and log is None and branch.checkout:
        orphans = orphaned_tips(refs.checkout, branch.seen_at - CLOCK_TICK_SECONDS)
        found = [each for each in orphans if is_ancestor(refs.checkout, last_seen, each)]
        # A branch that was last seen at the same commit, or further along, has as good a claim.
        rivals = [o.tip for o in others if o.id != branch.id and is_ancestor(refs.checkout, last_seen, o.tip)]
        found = [each for each in found if not any(is_ancestor(refs.checkout, tip, each) for tip in rivals)]
        found = found if len(found) == 1 else []
    return replace(branch, commits=tuple(dict.fromkeys([*branch.commits, *found[:1]])), is_gone=True)


def _while_checked_out(branch: Branch, entries: Sequence[Entry], refs: Refs) -> list[Entry]:
    """The entries of HEAD's reflog from while the branch was checked out, until its name was used again."""
    switches = [(n, found) for n, each in enumerate(entries) if (found := _SWITCHED.match(each.message))]
    reborn = [each.at for each in refs.log_of(branch.name) if each.is_creation]
    names = {branch.name, *_later_names(branch.name, entries)}
    own: list[Entry] = []
    start = 0
    for end, switch in switches:
        arrival = entries[start - 1] if start else None
        if redact(switch[1]) in names:
            tip = own[-1].commit if own else branch.tip
            if arrival and (arrival.commit != tip or (reborn and arrival.at >= reborn[-1])):
                break
            own += entries[start:end]
        start = end + 1
    return own


def _named_in_merges(branch: Branch, refs: Refs) -> list[str]:
    """Later tips of the branch, by what the default branch's reflog and merge commits say."""
    if branch.name in refs.local:  # they may mean the branch that has the name now
        return []
    log = (each for each in refs.log_of(refs.default or "") if each.at >= int(branch.seen_at))
    tips = [
        each.commit if each.message.endswith("Fast-forward") else second_parent(refs.checkout, each.commit)
        for each in log
        if redact(each.message).startswith(f"merge {branch.name}: ")
    ]
    tips += merged_under_name(refs.checkout, branch.name, branch.tip, refs.default_tips)
    return [each for each in tips if each != branch.tip and is_ancestor(refs.checkout, branch.tip, each)]


def _heir(branch: Branch, refs: Refs) -> str | None:
    """A local branch that has a deleted branch's unmerged commits. One of the same name is preferred."""
    holders = refs.containing(branch.commits[-1]) if branch.merged < len(branch.commits) else []
    if refs.default in holders:
        return None
    local = [name for name in holders if name in refs.local and _has(refs, name, branch.commits[-1])]
    return branch.name if branch.name in local else next(iter(local), None)


def _has(refs: Refs, name: str, commit: str) -> bool:
    return is_ancestor(refs.checkout, commit, refs.local[name])
