"""Reads a lesson in English as clauses: what to do or not to do, to what, and where or when."""

import re
from dataclasses import dataclass, field

from pmb_lsp.rules.suggestions.names import MARK, marked, names_in

_VERBS = {
    "use": r"us(?:e|ing)|prefer|default to|stick (?:to|with)|rely(?:ing)? on|pass(?:ing)?",
    "run": r"(?:re-?)?run(?:ning)?|execut(?:e|ing)|invok(?:e|ing)|start(?:ing)?",
    "call": r"call(?:ing)?",
    "import": r"import(?:ing)?(?: directly)?(?: from)?",
    "edit": r"(?:hand-)?edit(?:ing)?|modify(?:ing)?|(?:chang|updat|overwrit)(?:e|ing)|(?:touch|alter)(?:ing)?"
    r"|mak(?:e|ing) (?:\w+ )?(?:changes|edits)(?: to)?|bump",
    "write": r"writ(?:e|ing)|add(?:ing)?|leav(?:e|ing)|introduc(?:e|ing)",
}
_VERB = "|".join(_VERBS.values())
_ADVERBS = r"(?:(?:always|also|ever|first|just|only|please|then|manually|directly|simply|instead) )*"
_NAMES = rf"{MARK}(?:(?:,? (?:and|or)|,) {MARK})*"
_AFTER_A_PAUSE = r"(?:^|(?<=[,;:] ))"

_HEAD = re.compile(
    r"(?P<stop>[;:])"
    r"|\b(?P<reason>because|since|as (?:it|they|this|that)|which|otherwise|or else|so(?! never| always| use| run))\b"
    rf"|(?:\b(?P<never>never|avoid)|{_AFTER_A_PAUSE}(?P<no>no)"
    rf"|(?P<contrast>\binstead of|\brather than|\bin place of|(?:(?<=[,;] )|(?<={MARK} )|\band |\bbut )not|\bover(?= {MARK})))\b"
    rf"(?: {_ADVERBS}(?:\w+(?:, or|,| or| and) ){{0,3}}{_ADVERBS}(?P<denied>{_VERB})\b(?:(?:, \w+)?,? or [a-z]+)?)?"
    rf"|(?:{_AFTER_A_PAUSE}|\b(?:and|but|so|then|always|also|must|should|we) "
    rf"|(?<!you )(?<!to )\b(?=(?:run|update) {MARK})){_ADVERBS}(?P<verb>{_VERB})(?<!ing)\b(?!-)"
    r"|(?<![\w-])(?P<preposition>before|after|when|whenever|if|while|once|until|during|without|outside"
    r"|in|inside|within|under|across|throughout|for|to|on|onto|against|at|from|with|via|through|using|by)(?![\w-])"
)
# Other ways to give an order, each with the imperative that it comes to.
_PARAPHRASES = [
    (re.compile(pattern), imperative)
    for pattern, imperative in (
        (r"\b(?:do not|don't|never) forget to\b|\b(?:(?:make|be) sure|remember|needs?|have) (?:to|you)\b", "always"),
        (r"\b(?:(?:do|must|should|shall|may) not|don't|dont|mustn't|shouldn't|(?:must|should) never)\b", "never"),
        (r"\b(?:what not to do|never(?: do)?|don'ts|avoid|forbidden|prohibited): ", "never "),
        (r",? (?:under any circumstances?|for any reason|at all|without exception|no exceptions?|by hand)\b", ""),
        (r"\bprior to\b", "before"),
        (r"\b(?:every|each|any) ?time\b", "whenever"),
        (r"\b(?:this|the|our) (?:project|repo|repository|codebase|monorepo|workspace) uses\b", "use"),
        (r"(^|[;:] )([^;:]*?) never be (?:\w+ )?(?:hand-)?(?:edited|modified|changed|touched)\b", r"\1never edit \2"),
        (rf"({_NAMES}) never be (?:used|run|called)\b", r"never use \1"),
        (rf"({_NAMES}) (?:is|are) (?:strictly )?(?:forbidden|banned|prohibited|not allowed)\b", r"never use \1"),
        (rf"({_NAMES}) (?:is|are) (?:read-only|off[- ]limits)\b", r"never edit \1"),
        (rf"\b(?:ensure|make sure|verify|confirm|check)(?: that)? ([\w ]*{_NAMES}) (?:pass|succeed)\w*", r"run \1"),
        (rf"({_NAMES}) (?:must|should|has to|always) (?:\w+ )?(?:pass|succeed|be run|be clean)\b", r"run \1"),
        (rf"({_NAMES}) (?:must|should) (?:also )?be updated\b", r"update \1"),
        (r"\bnever (commit|push)(?: \w+)? (?:without|before|until) (?:first )?(?:running )?", r"before \1, run "),
        (r"\bnever skip\b", "always run"),
        (r"\b(?:(?:all|any|every) )?(?:changes?|edits?) (?:to|in|under) ([^;:,]*?) "
         r"(?:requires?|must|should|needs?)(?: also)?(?: be)? (?:reflected in|mirrored in|updat(?:e|ing)|an update to)",
         r"after changing \1, update"),
        (rf"\bkeep ({MARK}) (?:in sync|up to date) with\b", r"update \1 after changing"),
        (r"\b(?:verify|validate|check|format|lint|test|regenerate)\b[\w ]{0,40}? (?:with|using|via|by running):? "
         rf"(?={MARK})", "run "),
    )
]  # fmt: skip
_FENCE = re.compile(r"```[^\n`]*\n([^`]*)```")
_ASIDE = re.compile(r" ?\(([^()]*)\)")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)[.!?]+(?: |$)")
_EXAMPLES = r"(?:e\.g\.|i\.e\.|such as|like|including|for example),? "


@dataclass(slots=True)
class Phrase:
    head: str  # its verb or preposition
    text: str = ""  # the words after that, with § for each name
    names: list[str] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        """Other than its names."""
        return re.findall(r"[a-z][\w'-]*", self.text)


@dataclass(slots=True)
class Clause:
    sentence: int
    object: Phrase  # its head is a key of `_VERBS`, or empty for any other verb
    is_order: bool = False
    is_negative: bool = False
    is_contrast: bool = False  # it has the verb of the clause before, as in "use this, not that"
    subject: Phrase | None = None
    modifiers: list[Phrase] = field(default_factory=list)

    @property
    def verb(self) -> str:
        return self.object.head

    @property
    def names(self) -> list[str]:
        return [name for phrase in (self.object, *self.modifiers) for name in phrase.names]


def clauses_of(text: str) -> list[Clause]:
    prose, names = marked(_on_one_line(text))
    prose = re.sub(r"[*_§]|[^\w\s!-~—–→\ue000-\uf8ff]", "", prose.lower().replace("’", "'"))
    prose = re.sub(r" ?(?:[—–→]|->) ?| --? ", "; ", " ".join(prose.split()))
    found: list[Clause] = []
    for number, sentence in enumerate(_SENTENCE_END.split(_ASIDE.sub(_inlined, prose))):
        for pattern, imperative in _PARAPHRASES:
            sentence = pattern.sub(imperative, sentence)
        found += _clauses_in(sentence, number, names)
    return found


def _on_one_line(text: str) -> str:
    """A block of commands, or a list, becomes a list in its sentence."""

    def listed(block: re.Match[str]) -> str:
        lines = (line.partition("#")[0].strip().removeprefix("$ ") for line in block[1].splitlines())
        return " " + ", ".join(f"`{line}`" for line in lines if line) + ". "

    text = re.sub(r"(?<=:)\s*\n\s*(?:[-*]|\d+\.) ", " ", _FENCE.sub(listed, text))
    return " ".join(
        re.sub(r"\n\s*(?:[-*]|\d+\.) (`)?", lambda item: ", `" if item[1] else ". ", text).split()
    )


def _inlined(aside: re.Match[str]) -> str:
    """Brackets may hold a contrast, a condition, or the name of what stands before them. The rest explains."""
    inside, follows_a_name = aside[1], re.match(MARK, aside.string[aside.start() - 1 : aside.start()])
    if re.match(r"(?:not|never|no|instead of|rather than|use|if|when|in|for|before|after) ", inside):
        return f", {inside},"
    named = re.fullmatch(rf"(?:{_EXAMPLES})?({_NAMES})(?:,? etc\.?)?", inside)
    return f" {named[1]}" if named and not follows_a_name else ""


def _clauses_in(sentence: str, number: int, names: list[str]) -> list[Clause]:
    clauses = [Clause(number, Phrase(""))]
    phrase, at = clauses[0].object, 0
    for head in (*_HEAD.finditer(sentence), None):
        text, last = sentence[at : head.start() if head else None], clauses[-1]
        phrase.text += re.sub(MARK, "§", text)
        phrase.names += names_in(text, names)
        if head is None:
            break
        at = head.end()
        if head["stop"] == ":" and re.match(rf" {MARK}", sentence[at:]) and (last.is_order or last.modifiers):
            # What follows is the object that was announced, as in "before you commit: `make lint`".
            phrase = last.object
            phrase.head, last.is_order = phrase.head if last.is_order else "run", True
        elif head["stop"]:
            clauses.append(Clause(number, phrase := Phrase("")))
        elif phrase.head == "because" and "," not in phrase.text[-2:] + head[0][:1]:
            continue  # a reason runs up to a pause, whatever is in it
        elif head["reason"] or head["preposition"]:
            last.modifiers.append(phrase := Phrase(head["preposition"] or "because"))
        else:
            clauses.append(_order(head, last, is_pause=phrase.text.rstrip()[-1:] in ("", ",")))
            phrase = clauses[-1].object
    return clauses


def _order(head: re.Match[str], last: Clause, *, is_pause: bool) -> Clause:
    said = head["verb"] or head["denied"] or ""
    verb = next((name for name, pattern in _VERBS.items() if re.fullmatch(pattern, said)), "")
    order = Clause(last.sentence, Phrase(verb), is_order=True, is_negative=not head["verb"])
    if head["contrast"] or (last.is_order and not verb):
        order.is_contrast, order.object.head = True, verb or last.verb
        order.is_negative = not (last.is_negative and head[0] in ("instead of", "rather than"))
    if not (last.is_order or is_pause or head["contrast"]) and last.object.text.strip():
        order.subject = last.object
    return order
