"""Finds what is lasting in a person's prompt, by its wording alone: what surely is, and what may be."""

import re

from pmb_lsp.domain import cues
from pmb_lsp.domain.framing import own_words

_MAX_LENGTH, _MAX_LINES = 700, 6
_MAX_NOTE_LENGTH = 320
_MIN_SUBSTANCE = 3  # letters
_READ_OF_EACH_END = 4_000  # of a long prompt, whose middle is what was pasted
_MAX_SENTENCE_LENGTH, _MAX_REMARKS = 500, 6
_MAX_LEAD_IN = 40  # a rule that comes later in its sentence is a reason for whatever that asks

_PASTED = re.compile(
    r"```|~~~|\[Pasted |\A[\"“«'][^\n]*[\"”»']\Z|\A/\w"
    r"|^(?:\s*[>#$|{}<]|\s*//|\s*/?\*[*/]|\t| {4}|@@|[-+]{3} |diff |Traceback|\s*at \S+ \(|E {2,})"
    r"|^\W{0,3}(?:\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|(?i:error|warning|warn|fatal|hint|info|debug|help)[:\]])"
    r"|^\S+:\d+[:(]|^\s*\d+:\d+\s|\b\w+(?:Error|Exception|Warning):|[;{]\r?$"
    # Another speaker, as a chat or a terminal labels them
    r"|^(?:@[\w.-]+:|\[\d\d?:\d\d|[⏺●⎿✦]|(?i:user|assistant|human|system|reviewer|remote|[\w-]*bot\]?"
    r"|claude(?: code)?|codex|gemini|copilot|cursor|chatgpt|coderabbit\w*):)",
    re.MULTILINE,
)
_CITED = re.compile(
    r"`[^`\n]*`|\"[^\"]*\"|“[^”]*”|„[^“”]*[“”]|«[^»]*»|「[^」]*」|『[^』]*』|(?<!\w)(?:'[^'\n]*'|‘.*?’)(?!\w)"
)
_FENCED = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:\1|\Z)")
_ELEMENT = re.compile(r"(?ms)^<([\w-]+)[\s>].*?</\1>")
# An agent's plan, or a skill's or a command's text, which the agent sends in the person's name.
_GENERATED = re.compile(
    r"Implement the following plan:|Base directory for this skill:|#+ \S.*\n|/\w\S*(?:\s|$)"
)
_THIS = re.compile(r"\b(?:this|that)\b(?! \w{5,})")
_END_TAG = re.compile(r"</[\w-]+[\s>]")  # programs wrap what they add to a prompt
_WRAP = re.compile(r"(?:,|\b(?:the|an?|for|to|in|of|on|and|or|with)|.{60}\w)\r?\n(?=[a-z])")
_SENTENCE = re.compile(r"\S.*?(?:(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?]+(?=\s|$)|[。！？]+|$)", re.MULTILINE)


def durable_note(prompt: str) -> str | None:
    """The person's own words, if they state a rule that will still hold tomorrow."""
    text = own_words(prompt)
    if len(text) > _MAX_LENGTH or text.count("\n") >= _MAX_LINES or _PASTED.search(text):
        return None
    said, plain, _ = _sentences(text)
    if any(map(_END_TAG.search, plain)) or (plain and cues.ASKS_ABOUT.match(plain[-1])):
        return None
    kept: list[int] = []
    for index, sentence in enumerate(plain):
        # What ends in a colon only leads up to something else.
        if cues.FOR_THE_MOMENT.search(sentence) or cues.UNSURE.search(sentence) or sentence.endswith(":"):
            continue
        if _is_rule(sentence, plain[:index], plain[index + 1 :]):
            if cues.POINTS_BACK.search(sentence) and index and index - 1 not in kept:
                kept.append(index - 1)
            kept.append(index)
        elif index - 1 in kept and cues.SEQUEL.search(sentence):
            kept.append(index)
    note = " ".join(said[index] for index in kept)
    substance = cues.FILLER.sub("", " ".join(plain[index] for index in kept))
    return note if len(substance) >= _MIN_SUBSTANCE and len(note) <= _MAX_NOTE_LENGTH else None


def remarks_in(prompt: str) -> list[str]:
    """The person's own sentences that may hold a lasting correction, each with its reason if one follows."""
    # A hook that spools has no time to compile these cues.
    from pmb_lsp.domain.speech_acts import REQUEST_TO_REMEMBER, may_correct

    said, plain, openings = _sentences(_typed_lines(prompt))
    remarks: list[list[str]] = []
    last = None
    for index, sentence in enumerate(plain):
        is_sequel = cues.SEQUEL.search(sentence) and not cues.STANDING.search(sentence)
        # "Never do that" is about the sentence before it, and "remember this" about a few.
        is_reminder = REQUEST_TO_REMEMBER.search(sentence) and _THIS.search(sentence)
        reach = 2 if is_reminder else 1 if cues.POINTS_BACK.search(sentence) else 0
        readings = (sentence, openings[index] + sentence)
        is_cued = len(readings[1]) <= _MAX_SENTENCE_LENGTH and any(map(may_correct, readings))
        if last == index - 1 and (is_sequel or (is_cued and reach)):
            remarks[-1].append(said[index])
        elif is_cued:
            remarks.append(said[max(0, index - reach) : index + 1])
        else:
            continue
        last = index
    return [*dict.fromkeys(map(" ".join, remarks))][:_MAX_REMARKS]


def is_in_earnest(remark: str) -> bool:
    """It is neither a doubt, nor a report of other people's words, nor meant for the moment alone."""
    from pmb_lsp.domain.speech_acts import REPETITION, REPROACH

    text = " ".join(_sentences(remark)[1])
    is_hedged = any(cue.search(text) for cue in (cues.FOR_THE_MOMENT, cues.UNSURE, cues.REPORTED))
    return not is_hedged or bool(REPROACH.search(text) or REPETITION.search(text))


def _typed_lines(prompt: str) -> str:
    text = own_words(prompt)
    if _GENERATED.match(text):
        return ""
    text = _FENCED.sub("", text)
    if len(text) > 2 * _READ_OF_EACH_END:  # half a line no longer looks pasted
        start, end = text[:_READ_OF_EACH_END], text[-_READ_OF_EACH_END:]
        text = "\n\n".join([start.rpartition("\n")[0] or start, end.partition("\n")[2] or end])
    return "\n".join("" if _PASTED.search(line) else line for line in _ELEMENT.sub("", text).splitlines())


def _sentences(text: str) -> tuple[list[str], list[str], list[str]]:
    """Each as it was written, as cues see it, and its opening, such as "no, ", which both leave out.

    Cues see it in lower case, with code and quotations blanked.
    """
    blanked = _CITED.sub(lambda cited: "x" * len(cited[0]), text).replace("’", "'")
    blanked = _WRAP.sub(lambda wrap: wrap[0][:-1] + " ", blanked)
    said, plain, openings = [], [], []
    for sentence in _SENTENCE.finditer(blanked):
        opening = cues.OPENING.match(blanked, *sentence.span())
        start, end = opening.end() if opening else sentence.start(), sentence.end()
        if words := " ".join(text[start:end].split()):
            said.append(words)
            plain.append(" ".join(blanked[start:end].lower().split()))
            openings.append(blanked[sentence.start() : start].lower())
    return said, plain, openings


def _is_rule(sentence: str, before: list[str], after: list[str]) -> bool:
    so_far = [*before, sentence]
    if any(map(cues.REPORTED.search, so_far)):
        return False
    if cues.OUTLASTING.search(sentence):
        return True
    # After a task, even "always" describes what is to be built; after praise, what was done.
    if any(map(cues.TASK.match, so_far)) or cues.APPROVAL.match(" ".join(so_far)):
        return False
    if standing := cues.STANDING.search(sentence):
        return standing.start() <= _MAX_LEAD_IN
    if any(cues.FOR_THE_MOMENT.search(each) or cues.TASK.match(each) for each in [*before, *after]):
        return False
    if cues.AVOIDANCE.match(sentence) or cues.SUBSTITUTION.fullmatch(sentence):
        return not cues.A_VALUE.search(sentence)
    return _forbids_a_practice(sentence, after)


def _forbids_a_practice(sentence: str, after: list[str]) -> bool:
    prohibition = cues.PROHIBITION.match(sentence)
    if not prohibition or cues.NO_PRACTICE.fullmatch(prohibition[1]):
        return False
    verb, what = prohibition.groups()
    if any(map(cues.REASON.search, [what, *after[:1]])):
        return True
    is_general = cues.PRACTICES.fullmatch(verb) or cues.A_KIND_OF_THING.match(what)
    return bool(is_general) and not cues.ONE_THING.match(what)
