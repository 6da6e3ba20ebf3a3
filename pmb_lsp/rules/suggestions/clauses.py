"""Reads a lesson in English as clauses: what to do or not to do, to what, and where or when."""

import re
from dataclasses import dataclass, field

from pmb_lsp.rules.suggestions.names import MARK, names_in
from pmb_lsp.rules.suggestions.wording import sentences_of

PLACES = ("in", "inside", "within", "under", "across", "throughout")
CHANGES = ("after", "when", "whenever", "if", "once")
CONDITIONS = ("only", "where", "wherever", "while", "until", "during", "without", "outside", "as needed")
MEANS = ("with", "via", "through", "using", "by")
_OTHER_PREPOSITIONS = ("before", "for", "to", "on", "onto", "against", "at", "from")

_VERBS = {
    "use": r"us(?:e|ing)|prefer|default to|stick (?:to|with)|rely(?:ing)? on|(?:pass|access|read)(?:ing)?",
    "run": r"(?:re-?)?run(?:ning)?|execut(?:e|ing)|invok(?:e|ing)",
    "start": r"(?:start|launch)(?:ing)?",
    "call": r"call(?:ing)?",
    "import": r"import(?:ing)?",
    "edit": r"(?:hand-)?edit(?:ing)?|(?:modify|touch|alter)(?:ing)?|(?:chang|updat|overwrit)(?:e|ing)|bump"
    r"|mak(?:e|ing) (?:\w+ )?(?:changes|edits)(?: to)?",
    "write": r"(?:writ|leav|introduc)(?:e|ing)|add(?:ing)?",
}
_VERB = "|".join(_VERBS.values())
_ADVERBS = r"(?:(?:always|also|ever|first|just|please|then|manually|directly|simply|instead) )*"
_AFTER_A_PAUSE = r"(?:^|(?<=[,;:] ))"
_REASON = (
    r"because|since|as (?:it|they|this|that)|which|otherwise|or else|so(?! never| always| use| run)"
    r"|even (?:if|when|for|in)|(?:or|and) (?:after|when|whenever|if)"  # these add to an order, and limit none
)
_CONTRAST = (
    rf"\b(?:instead of|rather than|in place of|over(?= {MARK}))"
    rf"|(?:(?<=[,;] )|(?<={MARK} )|\band |\bbut )not"
)
_DENIAL = (
    rf"(?:\bnever|\bavoid|{_AFTER_A_PAUSE}no|(?P<contrast>{_CONTRAST}))\b"
    rf"(?: {_ADVERBS}(?:\w+(?:, or|,| or| and) ){{0,3}}{_ADVERBS}(?P<denied>{_VERB})\b"
    r"(?:(?:, \w+)?,? or [a-z]+)?)?(?: directly)?(?: from(?= " + MARK + "))?"
)
_ORDER = (
    rf"(?:{_AFTER_A_PAUSE}|\b(?:and|but|so|then|always|also|must|should|we) "
    rf"|(?<!you )(?<!to )\b(?=(?:run|update) {MARK})){_ADVERBS}(?P<verb>{_VERB})(?<!ing)\b(?!-)"
)
_PREPOSITION = "|".join((*PLACES, *CHANGES, *CONDITIONS, *MEANS, *_OTHER_PREPOSITIONS)).replace(
    "only", r"only(?= (?:\w+ )?(?:if|when|for|in|on|after|before|run|use)\b)"
)
_HEAD = re.compile(
    rf"(?P<stop>[;:])|\b(?P<reason>{_REASON})\b|{_DENIAL}|{_ORDER}"
    rf"|(?<![\w-])(?P<preposition>{_PREPOSITION})(?![\w-])"
)
_WHAT_CHANGES = re.compile(rf" (?:the |any |an? |{MARK}|\w+ (?:files?|code)\b)")
# A clause with a subject, or with a verb that has one, tells what is so. Any other may be an order.
_TELLS = re.compile(r"^ ?(?:an?|the|this|that|it|i|there)\b|\b(?:is|are|was|were|will|has|can)\b|[a-z]s §")


@dataclass(slots=True)
class Phrase:
    head: str  # its verb or preposition
    text: str = ""  # the words after that, with § for each name
    names: list[str] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        """Other than its names."""
        return re.findall(r"[a-z][\w'-]*", self.text)

    def up_to(self, pattern: str) -> "Phrase":
        text = re.split(pattern, self.text)[0]
        return Phrase(self.head, text, self.names[: text.count("§")])


@dataclass(slots=True)
class Clause:
    sentence: int
    object: Phrase  # its head is a key of `_VERBS`, or empty for any other verb
    is_order: bool = False
    is_negative: bool = False
    is_habit: bool = False  # it says "always"
    is_contrast: bool = False  # it goes on from the clause before, as in "use this, not that"
    subject: Phrase | None = None
    modifiers: list[Phrase] = field(default_factory=list)

    @property
    def verb(self) -> str:
        return self.object.head

    @property
    def names(self) -> list[str]:
        return [name for phrase in (self.object, *self.modifiers) for name in phrase.names]

    @property
    def means(self) -> list[str]:
        """The names in "with ..." and the like."""
        return [name for each in self.modifiers if each.head in MEANS for name in each.names]

    @property
    def may_be_order(self) -> bool:
        """Such as "rebuild it with `make`", whose verb is not one of ours."""
        return self.is_order or not _TELLS.search(self.object.text)


def clauses_of(text: str) -> list[Clause]:
    sentences, names = sentences_of(text)
    return [each for at, sentence in enumerate(sentences) for each in _clauses_in(sentence, at, names)]


def _clauses_in(sentence: str, number: int, names: list[str]) -> list[Clause]:
    clauses = [Clause(number, Phrase(""))]
    phrase, at = clauses[0].object, 0
    for head in _HEAD.finditer(sentence):
        if _goes_on(phrase, head):
            continue
        _extend(phrase, sentence[at : head.start()], names)
        at, last = head.end(), clauses[-1]
        if head["stop"] == ":" and re.match(f" {MARK}", sentence[at:]) and (last.is_order or last.modifiers):
            # What follows is the object that was announced, as in "before you commit: `make lint`".
            phrase = last.object
            phrase.head, last.is_order = phrase.head if last.is_order else "run", True
        elif head["stop"]:
            clauses.append(Clause(number, phrase := Phrase("")))
        elif head["reason"] or head["preposition"]:
            last.modifiers.append(phrase := Phrase(head["preposition"] or "because"))
        else:
            clauses.append(_order(head, last))
            phrase = clauses[-1].object
    _extend(phrase, sentence[at:], names)
    return clauses


def _extend(phrase: Phrase, text: str, names: list[str]) -> None:
    phrase.text += re.sub(MARK, "§", text)
    phrase.names += names_in(text, names)


def _follows_a_pause(head: re.Match[str]) -> bool:
    return head.string[: head.start()].rstrip()[-1:] in ("", ",", ";", ":")


def _goes_on(phrase: Phrase, head: re.Match[str]) -> bool:
    """A reason runs up to a pause, whatever is in it. "After a change" takes in what changes."""
    if head["stop"] or _follows_a_pause(head):
        return False
    is_its_place = head["preposition"] in PLACES or (
        head["preposition"] == "to" and _WHAT_CHANGES.match(head.string, head.end())
    )
    return phrase.head == "because" or (phrase.head in CHANGES and bool(is_its_place))


def _order(head: re.Match[str], last: Clause) -> Clause:
    said = head["verb"] or head["denied"] or ""
    verb = next((name for name, pattern in _VERBS.items() if re.fullmatch(pattern, said)), "")
    order = Clause(last.sentence, Phrase(verb), is_order=True, is_negative=not head["verb"])
    order.is_habit = "always" in head[0]
    if head["contrast"] or (not verb and (last.is_order or last.names)):
        order.is_contrast, order.object.head = True, verb or last.verb
        order.is_negative = not (last.is_negative and head[0].startswith(("instead of", "rather than")))
    elif not (last.is_order or _follows_a_pause(head) or _is_joined(head)):
        order.subject = last.object if last.object.text.strip() else None
    return order


def _is_joined(head: re.Match[str]) -> bool:
    """By a conjunction, so that what stands before it is not its subject."""
    return bool({"and", "so", "but"} & {*head.string[: head.start()].split()[-1:], head[0].split()[0]})
