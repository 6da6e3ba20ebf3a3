"""What the engine and its front ends both say, in the same words."""

from collections.abc import Callable, Iterator, Sequence

from pmb_lsp.contract.views import ListedMemory, MemoryView, RevisionView, StoredSecrets
from pmb_lsp.domain.rule import in_backticks, rule_in_words, what_enforcing_does
from pmb_lsp.domain.text import count, headline
from pmb_lsp.domain.triggers import MAX_TRIGGERS, ListKey, Triggers, absent_from

_NAMED = 10
_TEXT_LENGTH = 60


def quoted(text: str, heading: str | None = None) -> str:
    return f"“{headline(text, _TEXT_LENGTH, heading)}”"


def on_branch(name: str | None) -> str:
    """Nothing for what holds for the whole project."""
    return "on a detached head" if name == "HEAD" else f"on the branch {name}" if name else ""


def named(memories: Sequence[MemoryView]) -> str:
    """The pinned come first, since a long list is cut."""
    names = [
        quoted(each["content"], each["details"].get("heading")) + (" (pinned)" if each["pinned"] else "")
        for each in sorted(memories, key=lambda each: not each["pinned"])[:_NAMED]
    ]
    rest = f", and {len(memories) - _NAMED:,} more" if len(memories) > _NAMED else ""
    return f"{count(len(memories), 'other memory', 'other memories')}: {', '.join(names)}{rest}"


def listed(key: ListKey, entries: Sequence[str]) -> str:
    noun = "phrase" if key == "when" else "command"
    return (
        f"the {noun}{'s' * (len(entries) > 1)} {', '.join(map(quoted, entries))}"
        if entries
        else f"no {noun}s"
    )


def trigger_news(before: Triggers | MemoryView, after: Triggers | MemoryView) -> Iterator[str]:
    """How a lesson's triggers have changed. Each follows "It now"."""
    for key in MAX_TRIGGERS:
        if added := absent_from(before[key], key, after[key]):
            yield f"has {listed(key, added)}"
        if removed := absent_from(after[key], key, before[key]):
            yield f"lacks {listed(key, removed)}"
    if before["always"] != after["always"]:
        yield "is marked to be given at every start" if after["always"] else "lacks its mark for every start"


def revision_news(revisions: Sequence[RevisionView]) -> list[str]:
    """For each revision of a history, what became of its rule and triggers, or nothing."""
    return [_news_of(*pair) for pair in zip([None, *revisions], revisions, strict=False)]


def _news_of(before: RevisionView | None, after: RevisionView) -> str:
    news = [*trigger_news(before or Triggers(when=[], commands=[], always=False), after)]
    if (rule := after["rule_text"]) != (before["rule_text"] if before else None):
        news.insert(0, f"has the rule “{rule}”" if rule else "has no rule")
    sentences = [f"It now {' and '.join(news)}."] if news else []
    return " ".join([*sentences, "Its rule is enforced."] if after["enforced"] else sentences)


def rule_lines(memory: ListedMemory, code: Callable[[str], str] = in_backticks) -> list[str]:
    """Its rule in words, and what enforcing it does. `code` marks the parts that somebody typed."""
    rule, earlier = memory["details"].get("rule"), memory["enforced_earlier"]
    lines = [f"Rule: {rule_in_words(rule, code)}"] if rule else []
    if earlier:
        place = f" (on {code(earlier['anchor'])})" if earlier["anchor"] else ""
        lines.append(
            f"Still enforced until you review its change: {rule_in_words(earlier['rule'], code)}{place}"
        )
    elif rule and memory["enforced"]:
        lines.append(f"It is enforced: {what_enforcing_does(rule)}.")
    return lines


def trigger_lines(memory: ListedMemory) -> list[tuple[str, list[str]]]:
    """A label and its entries, for each sort of trigger that it has. The entries are anybody's text."""
    annotated, inferred = memory["details"].get("annotated", {}), memory["inferred_triggers"]
    commands, phrases = annotated.get("commands", []), annotated.get("when", [])
    lines = [
        ("Given", ["at every start"] if memory["always"] else []),
        ("Commands", absent_from(commands, "commands", memory["commands"])),
        ("Commands added by an agent", commands),
        ("Commands inferred from its text", inferred["commands"]),
        ("Files inferred from its text", inferred["files"]),
        ("When", absent_from(phrases, "when", memory["when"])),
        ("When, added by an agent", phrases),
    ]
    return [(label, entries) for label, entries in lines if entries]


def words_only(reason: str) -> str:
    return f"Searching by words only: {reason}."


def model_failure_notice(failure: object) -> str:
    return words_only(f"{failure}. `pmb-lsp warmup` tries again")


def secrets_notice(found: StoredSecrets) -> str | None:
    """None if nothing matches."""
    memories, others = len(found["memories"]), found["other_records"]
    parts = [count(memories, "memory", "memories")] if memories else []
    parts += [count(others, "other record")] if others else []
    return f"Secrets are already stored in {' and '.join(parts)}" if parts else None
