"""Finds the names that a clause speaks against: after a denial, or before a bad verdict on them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pmb_lsp.rules.suggestions.clauses import PRONOUN, Clause, Reading
from pmb_lsp.rules.suggestions.names import MARK, NAMES, PACKAGE_MANAGERS, is_command, is_path

EDITING = (
    r"\b(?:(?:hand-)?(?:edit|modif|touch|alter|chang|updat|overwrit|patch|tweak|fix)\w*|writ\w+ (?:in)?to)\b"
)
_RUNNING = r"\b(?:run|us(?:e|ing)|call|invok|execut|start)|^ $"
_CONTRAST = (
    rf"instead of|rather than|in (?:place|favou?r) of|over(?= {MARK})|(?:(?<=, )|(?<={MARK} )|and |but |^)not"
)
_DENIAL = re.compile(
    rf"\b(?:(?P<contrast>{_CONTRAST})|never|avoid(?! [^,]* by \w+ing)"
    r"|(?:^|(?<=, )|with |and )no(?! need| longer)"
    r"|without(?= importing| using| calling)|can(?:no|')t(?= import| use| call| depend))(?![\w-])"
)
# The names that a statement is about, with what leads up to them, such as "running" or "a plain".
_SUBJECT = re.compile(
    r"(?!if |when|after |before |once |only |with)"
    r"(?!(?:(?!it |they )\w+ ){0,2}(?:never|no|not|avoid|use|run|prefer) )"
    r"(?P<lead>\w+ing (?:[\w-]+ ){0,5}?|(?:[\w'-]+ ){0,3}?)"
    rf"(?P<names>{NAMES}(?: (?:in|under) {MARK})?|^(?:it|they|th[eo]se|both(?! {MARK})|this file))"
    r"(?: (?:\w+ly|alone|both|all|by itself|on its own|here|calls?|files"
    r"|(?!is |are )[a-z]+(?= (?:is|are|never|isn't)\b)))*"
)
_USED = r"used|run|called|imported|started|invoked|executed|added|introduced|left"
_RULED_OUT = re.compile(
    rf"(?:^| and) (?:never be (?:\w+ly )?(?:{_USED}|{EDITING})|never appear|(?:stays?|is kept) out"
    r"|(?:is|are|was|were|has been) (?:\w+ )?(?:forbidden|banned|prohibited|disallowed|off[- ]limits"
    r"|deprecated|obsolete|gone|the wrong|unsupported|replaced|superseded|retired)|(?:has|have) no place"
    r"|(?:is|are)(?: not|n't| no longer| never) (?:allowed|permitted|used|supported|available|an option)"
    r"|(?:won't|will not|doesn't|does not|never|no longer) (?:work|compile|exist|belong)s?)\b"
)
_GENERATED = re.compile(
    r"(?:^| and) (?:is|are|will be|gets?|holds?|contains?) (?:[\w-]+ ){0,2}?"
    r"(?:[\w-]*generated|output|build artifacts?|overwritten|rewritten|vendored|read-only"
    r"|(?:produced|emitted|built|compiled|derived) (?:by|from)"
    r"|(?:recreated|exported)(?= (?:[\w-]+ ){0,5}by))\b(?! into| only)"
)
_EDITS_ARE_LOST = re.compile(
    r"^(?:manual|hand)[ -](?:edit|change)"
    r"|^(?:any |your )?(?:direct |local )?(?:edit(?:s|ing)?|changes?)\b[^,]*"
    r" (?:lost|overwritten|wiped|discarded|clobbered|reverted|pointless|futile|wasted)"
)
_HARM = re.compile(
    r"\b(?:break|skip|bypass|corrupt|wipe|destroy|clobber|leak|crash|hang|fail|throw|blow|lose|miss|ignore"
    r"|swallow|discard|defeat|wrong|stale|unsafe|broken|slow|flaky|not|\w+n't)(?:e?s)?\b"
)
_ADVICE = re.compile(
    r"\b(?:use|using|only|run|call|say|prefer|with|through|via|from|by|in|to|is|it's)"
    rf" (?:[\w'-]+ ){{0,2}}{MARK}"
)
_ONLY_DESCRIBES = re.compile(
    r"\b(?:if|when|without|until|while|twice|before|after|needs?|requires?|expects?)\b"
    r"|^ \w+ (?:on|for) (?!its own)|^ (?:is|are) (?:how|what|used)"
)
_AS_WELL = r"\b(?:first|both|too|also|again|before|after|as well|whereas|while|when|if)\b"
_PAUSE = re.compile(r",(?! (?:in|on|for|if|when|while|until|only|outside)\b)| and (?!\S+ together)")


class Ban(NamedTuple):
    """A clause in four parts, such as "in tests", "call", "`sleep`" and "in a loop"."""

    before: str
    lead: str
    marks: str
    tail: str
    is_contrast: bool = False  # what stands before it says what to do


def denials_in(reading: Reading) -> Iterator[Ban]:
    text = reading.clause.text
    cues = [] if reading.clause.is_reason else [*_DENIAL.finditer(text)][:4]
    for cue, following in zip(cues, [*cues[1:], None], strict=False):
        before, span = text[: cue.start()], text[cue.end() : following.start() if following else None]
        if cue[0].startswith(("instead", "rather")) and re.search(r"\b(?:never|avoid)\b", before):
            continue  # two denials cancel out
        fits = is_path if re.search(EDITING, span) else bool
        if pronoun := re.match(
            rf" (?:[\w-]+,? ){{0,4}}?{PRONOUN}(?! off)(?: files?| folder| directory| command)?", span
        ):
            verb = re.split(PRONOUN, span)[0]
            meant = reading.antecedent(fits, before)
            if any(map(is_command, reading.named(meant))) and not re.search(_RUNNING, verb):
                continue  # "never interrupt it" takes for granted that it is run
            span = verb + (meant or "this file") + span[pronoun.end() :]
        elif fits is is_path and re.fullmatch(r" [\w-]+(?: \w+ly)?,? ?", span):
            span = f"{span} {reading.antecedent(fits, before)}"
        follows_advice = re.search(rf"(?:{MARK}|,|\band|\bbut) $", before) and " " in before.strip()
        is_contrast = bool(cue["contrast"] or follows_advice or cue[0].startswith(("with", "and")))
        found = re.search(rf"{NAMES}(?: (?:in|under) {MARK})?" if fits is is_path else NAMES, span)
        start, end = found.span() if found else (len(span), len(span))
        yield Ban(before, span[:start].strip(), span[start:end], _PAUSE.split(span[end:])[0], is_contrast)


def verdicts_in(reading: Reading) -> Iterator[Ban]:
    text = reading.clause.text
    if _EDITS_ARE_LOST.match(text):
        yield Ban("", "edit", reading.antecedent(is_path, text), "")
    if reading.clause.link == "which":  # it speaks of the names just before it
        last = re.findall(NAMES, reading.earlier[0].text)[-1:] if reading.earlier else []
        if re.fullmatch(r"(?:\S+ ){1,2}(?:regenerates|overwrites|rewrites)", text):
            yield Ban("", "edit", "".join(last), "")
        text = " ".join([*last, text]) if text.startswith(("never ", "is ", "are ")) else ""
    subject = _SUBJECT.match(text)
    if subject is None or reading.clause.link in ("or", "otherwise"):  # those tell what checks the lesson
        return
    rest, lead = text[subject.end() :], subject["lead"].strip()
    is_about_edits = _GENERATED.search(rest) or re.search(rf"\bbe (?:\w+ly )?{EDITING}", rest)
    marks = subject["names"]
    if not reading.named(marks):
        previous = reading.earlier[0].text if reading.earlier else ""
        if _DENIAL.match(previous) and not reading.named(previous):
            return  # "it" is what that clause forbids, and not a name further back
        marks = reading.antecedent(is_path if is_about_edits else bool)
    names = reading.named(marks)
    if _GENERATED.search(rest):
        yield Ban("", "edit", marks, "")
    elif verdict := _RULED_OUT.search(rest):
        is_an_edit = is_about_edits or ("limits" in verdict[0] and all(map(is_path, names)))
        yield Ban("", "edit" if is_an_edit else "use", marks, _PAUSE.split(rest[verdict.end() :])[0])
    elif names and rest and _is_a_warning(lead, marks, rest, reading):
        yield Ban("", lead if re.match(r"\w+ing\b", lead) else "use", marks, "")


def _is_a_warning(lead: str, marks: str, said: str, reading: Reading) -> bool:
    """Much is only described, even as failing. It takes two signs to tell that it is warned of."""
    remarks = " ".join(each.text for each in reading.later[:1] if each.is_reason)
    if _ONLY_DESCRIBES.search(said) or re.search(r"\b(?:useful|handy|helps|way to)\b", said + remarks):
        return False
    before, after = (_advice_in(each) for each in (reading.earlier, reading.later))
    advised = [each for each in reading.named(before + after) if each not in reading.named(marks)]
    is_an_act = re.search(r"^\w+ing\b|\b(?:plain|bare|raw|direct|stray|old|older|legacy)\b", lead)
    is_harmful, is_a_reason = _HARM.search(said), reading.clause.is_reason
    is_a_rival = any(_are_rivals(reading.named(marks)[0], each) for each in advised)
    return bool(
        re.match(" would (?!be the)", said)
        or re.search(r"\binstead\b(?! of)", before + after)
        or (is_an_act and before and advised)
        or (is_harmful and (is_an_act or said.startswith(" will") or (advised and is_a_reason)))
        or (is_a_rival and (is_a_reason or is_an_act or is_harmful or said.startswith(" will")))
    )


def _are_rivals(name: str, other: str) -> bool:
    """They do the same job, by the look of them."""
    words, other_words = (set(re.findall(r"[a-z]+", each.lower())) for each in (name, other))
    are_managers = all(re.match(rf"(?:{PACKAGE_MANAGERS})\b", each) for each in (name, other))
    return are_managers or (is_command(name) == is_command(other) and bool(words & other_words))


def _advice_in(clauses: list[Clause]) -> str:
    """What they say to use in any case, and not as a further step."""
    texts = (each.text for each in clauses if not (each.is_reason or _DENIAL.match(each.text)))
    return " ".join(each for each in texts if _ADVICE.search(each) and not re.search(_AS_WELL, each))


def alternatives(reading: Reading, banned: str) -> list[str]:
    """What the lesson says to use, the nearest first."""
    earlier, later = reading.earlier, reading.later
    nearby = [reading.clause, *earlier[:1], *later[:1], *earlier[1:], *later[1:]]
    texts = [each.text for each in nearby if not (each.is_reason or re.search(r"before|after", each.text))]
    spans = (each.partition(", ")[2] if _DENIAL.match(each) else each for each in texts)
    marks = "".join(_DENIAL.split(each)[0] for each in spans)
    names = reading.named(banned)
    others = [each for each in reading.named(marks) if each not in names]
    # Of `bun` and `bun run test`, the second is what takes the place of `bun test`.
    return sorted(others, key=lambda each: any(name.startswith(f"{each} ") for name in names))
