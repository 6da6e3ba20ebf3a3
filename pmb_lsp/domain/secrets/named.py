"""Finds the values that a name marks as secret, in code, configuration, command lines and prose."""

import re
import string
from collections.abc import Iterator
from enum import Enum, auto

from pmb_lsp.domain.secrets.names import NOUN, Meaning, meaning_of
from pmb_lsp.domain.secrets.values import JUDGED_LENGTH, Look, look_of


class Bond(Enum):
    """How surely the text says that the value belongs to the name."""

    LITERAL = auto()  # NAME=value, name: "value"
    ASSIGNED = auto()  # name: value, which may as well be code or prose
    NEAR = auto()  # the name is value; call("name", "value")


# The least that a value must look like a secret. The more the name and the bond say, the less it needs.
_LEAST = {
    Meaning.PASSWORD: {Bond.LITERAL: Look.WORDS, Bond.ASSIGNED: Look.LABEL, Bond.NEAR: Look.LABEL},
    Meaning.CREDENTIAL: {Bond.LITERAL: Look.MIXED, Bond.ASSIGNED: Look.MIXED, Bond.NEAR: Look.DIGEST},
    Meaning.AMBIGUOUS: {Bond.LITERAL: Look.DIGEST, Bond.ASSIGNED: Look.DIGEST, Bond.NEAR: Look.RANDOM},
}

_COLOUR = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,20}m"
_QUOTE = r"""\\{0,3}["'`]"""
_SPACE = rf"(?:[ \t\xa0]|{_COLOUR}){{0,40}}+"
_AFTER_NAME = rf"(?:{_COLOUR}|{_QUOTE}|[*\])]|</\w{{1,8}}>){{0,6}}+"
_SIGN = r"(?:=>|[:?]=|:-|=(?!=)|:(?!:)|：)(?:\*\*|</\w{1,8}>)?"
_ASSIGNS = (
    rf"(?::? [&\w][\w\[\]|' ]{{0,24}} = (?={_QUOTE})"  # past a type
    rf"|,?\s{{1,40}}(?:{_QUOTE})?value(?:{_QUOTE})?[:=]"  # as Kubernetes and .NET pair them
    rf"|{_SPACE}{_SIGN}(?:[ \t]?[|>]-?(?=\r?\n))?(?:\r?\n(?=[ \t]{{1,40}}[^\s:]+(?:\r?\n|\Z)))?"
    r"|>(?=[^\s<]{4,4096}</))"
)
_IN_CODE = rf"(?:,{_SPACE}(?:\w{{1,16}}[=:])?|\(| (?:or|\|\||\?\?)){_SPACE}(?=b?{_QUOTE})"
_IN_PROSE = (
    r"(?: (?:for|of|on|in|to|at)(?: [\w./'-]{1,40}){1,5}?| \([^()\n]{1,40}\)| provided| used)?"
    r"(?: (?:is|was|(?:is |was )?(?:set|changed|reset) to|to|ist|es|est)(?: now| still)?:? |: | [|—–-] | ->)"
    r"|[是为は]|[ \t]"
)
_NAME = re.compile(rf"(?i:{NOUN})(?:[\w-]|\.(?=\w)){{0,60}}+", re.ASCII)
_IDENTIFIER = string.ascii_letters + string.digits + "_.-"
_JOINTS = [
    (re.compile(rf"{_AFTER_NAME}(?P<joint>{joint}){_SPACE}", re.ASCII), bond)
    for joint, bond in (
        (_ASSIGNS, Bond.ASSIGNED),
        (_IN_CODE, Bond.NEAR),
        (_IN_PROSE, Bond.NEAR),
        (r"[ \t]", Bond.NEAR),
    )
]
_OPENING = re.compile(rf"(?:\[\s{{0,40}}(?={_QUOTE})|\*\*(?=\w))?(?:(?:b|r|\$)?(?P<quote>{_QUOTE}))?")
_BARE = re.compile(r"""[^\s"'`,;\\\x1b<，。]*""")
_IN_A_QUERY = re.compile(r"""[^\s"'`,;\\\x1b<&#]*""")
_NEXT_IN_A_LIST = re.compile(rf"(?:{_QUOTE})?,\s{{0,40}}")
_CLOSING = ".:)]}>*?"
_LONGEST_VALUE = 4_096
_LONGEST_NAME = 80


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each one starts and ends."""
    position = 0
    while found := _NAME.search(text, position):
        position = found.end()
        for start, end in _secrets_after(text, found):
            yield start, end
            position = end


def _secrets_after(text: str, noun: re.Match[str]) -> Iterator[tuple[int, int]]:
    joints = [(joint, bond) for pattern, bond in _JOINTS if (joint := pattern.match(text, noun.end()))]
    if not joints:
        return
    before = text[max(0, noun.start() - _LONGEST_NAME) : noun.start()]
    start_of_name = _start_of_name(before)
    name, before = start_of_name + noun[0], before.removesuffix(start_of_name)
    if (meaning := meaning_of(name)) is Meaning.HARMLESS:
        return
    if re.search(rf"[\[,]\s*{_QUOTE}\Z", before) and joints[0][0]["joint"].startswith(","):
        meaning = Meaning.AMBIGUOUS  # one of a list of names
    if name == "PASS" and "=" not in joints[0][0][0]:
        meaning = Meaning.AMBIGUOUS  # a test's verdict
    for joint, bond in joints:
        value = _Value(text, joint.end(), in_query=before.endswith(("?", "&")))
        if _is_secret(value, meaning, _refined(bond, before, name, joint["joint"], value)):
            yield from _with_the_rest_of_its_list(value)
            return


def _start_of_name(before: str) -> str:
    """The noun may end a longer identifier, or follow a word that qualifies it, as in `API key`."""
    before = re.split(rf"{_COLOUR}|\\[nrt]", before)[-1]
    identifier = before[len(before.rstrip(_IDENTIFIER)) :]
    qualifier = None if identifier else re.search(r"\b[A-Za-z]{2,20} \Z", before[-22:])
    return qualifier[0] if qualifier else identifier


class _Value:
    """The value that starts at a place, without its quotes or the punctuation after it."""

    def __init__(self, text: str, position: int, *, in_query: bool = False) -> None:
        opening = _match(_OPENING, text, position, len(text))
        self.text, self.start, self.quote = text, opening.end(), opening["quote"]
        self._bare = _IN_A_QUERY if in_query else _BARE
        self.head = text[self.start : self.end(JUDGED_LENGTH)]
        self.look = look_of(self.head, quoted=bool(self.quote))

    def end(self, limit: int = _LONGEST_VALUE) -> int:
        if self.quote:
            line = self.text[self.start : self.start + limit].partition("\n")[0]
            return self.start + len(line.partition(self.quote)[0])
        run = _match(self._bare, self.text, self.start, self.start + limit)[0]
        return self.start + len(run.rstrip(_CLOSING))

    def following(self) -> str:
        end = self.start + len(self.head) + len(self.quote or "")
        return self.text[end : end + 40]


def _refined(bond: Bond, before: str, name: str, joint: str, value: _Value) -> Bond:
    is_flag = name.startswith("-")
    is_default = name.isupper() and before.endswith(("('", '("', "env.")) and value.quote
    if bond is Bond.NEAR and not (is_default or (is_flag and joint.isspace())):
        return bond
    if value.quote:
        # Backticks hold code as often as a literal.
        return Bond.ASSIGNED if value.quote == "`" else Bond.LITERAL
    if not re.fullmatch(r"[^\W_][\w-]*", value.head) or name.lower().endswith(value.head.lower()):
        return Bond.ASSIGNED
    # A plain word is a value, not code or prose, in a variable, a command, a URL or a line of YAML.
    if joint in ("=", ":-", ":="):
        is_setting = name.isupper() or is_flag or before.endswith(("?", "&", ";", "\n")) or not before
    elif is_flag:
        is_setting = bool(re.search(r"\s--?[\w-]+[ =]\S+ \Z", before))
    else:
        is_setting = (
            joint == ":"
            and bool(re.search(r"(?:\A|\n)[\s*-]*\Z", before))
            and not value.following().partition("\n")[0].strip()
            and " " not in name
            and bool(re.fullmatch(r"[a-z-]{6,}(?<!ed)", value.head))
        )
    return Bond.LITERAL if is_setting else Bond.ASSIGNED


def _is_secret(value: _Value, meaning: Meaning, bond: Bond) -> bool:
    if value.look < _LEAST[meaning][bond]:
        return False
    if value.look >= Look.DIGEST:
        return True
    if " " in value.head:  # a message about a password, such as "Password is required", or a pass phrase
        return bond is Bond.LITERAL and not _NAME.search(value.head)
    # In "the password is scrypt2 hashed" the value only describes.
    return bond is not Bond.NEAR or (len(value.head) >= 6 and not re.match(r" \w+ed\b", value.following()))


def _with_the_rest_of_its_list(value: _Value) -> Iterator[tuple[int, int]]:
    while True:
        end = value.end()
        yield value.start, end
        if not (comma := _NEXT_IN_A_LIST.match(value.text, end)):
            return
        value = _Value(value.text, comma.end())
        if value.look < Look.DIGEST or re.search(r"[:=][^=]", value.head):
            return


def _match(pattern: re.Pattern[str], text: str, start: int, end: int) -> re.Match[str]:
    """For a pattern that also matches nothing."""
    found = pattern.match(text, start, end)
    assert found
    return found
