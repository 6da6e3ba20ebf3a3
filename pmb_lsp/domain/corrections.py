"""Finds the lasting part of a person's correction, by its wording alone. In doubt, there is none."""

import re

from pmb_lsp.domain import cues
from pmb_lsp.domain.framing import own_words

_MAX_LENGTH, _MAX_LINES = 700, 6
_MAX_NOTE_LENGTH = 320
_MIN_SUBSTANCE = 3  # letters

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
_END_TAG = re.compile(r"</[\w-]+[\s>]")  # programs wrap what they add to a prompt
_WRAP = re.compile(r"(?:,|\b(?:the|an?|for|to|in|of|on|and|or|with)|.{60}\w)\r?\n(?=[a-z])")
_SENTENCE = re.compile(r"\S.*?(?:(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?]+(?=\s|$)|[。！？]+|$)", re.MULTILINE)


def durable_note(prompt: str) -> str | None:
    """The person's own words, if they state a rule that will still hold tomorrow."""
    text = own_words(prompt)
    if len(text) > _MAX_LENGTH or text.count("\n") >= _MAX_LINES or _PASTED.search(text):
        return None
    said, plain = _sentences(text)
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


def _sentences(text: str) -> tuple[list[str], list[str]]:
    """Each as it was written, and as cues see it: in lower case, with code and quotations blanked."""
    blanked = _CITED.sub(lambda cited: "x" * len(cited[0]), text).replace("’", "'")
    blanked = _WRAP.sub(lambda wrap: wrap[0][:-1] + " ", blanked)
    said, plain = [], []
    for sentence in _SENTENCE.finditer(blanked):
        opening = cues.OPENING.match(blanked, *sentence.span())
        start, end = opening.end() if opening else sentence.start(), sentence.end()
        if words := " ".join(text[start:end].split()):
            said.append(words)
            plain.append(" ".join(blanked[start:end].lower().split()))
    return said, plain


def _is_rule(sentence: str, before: list[str], after: list[str]) -> bool:
    so_far = [*before, sentence]
    if any(map(cues.REPORTED.search, so_far)):
        return False
    if cues.OUTLASTING.search(sentence):
        return True
    # After a task, even "always" describes what is to be built; after praise, what was done.
    if any(map(cues.TASK.match, so_far)) or cues.APPROVAL.match(" ".join(so_far)):
        return False
    if cues.STANDING.search(sentence):
        return True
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
