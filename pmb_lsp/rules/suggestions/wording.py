"""Brings a lesson's text into plain sentences in the imperative, with a mark for each name."""

import re

from pmb_lsp.rules.suggestions.names import MARK, marked

_NAMES = rf"{MARK}(?:(?:,? (?:and|or)|,) {MARK})*"
_ANY = r"(?:all|any|each|every)"
_ENSURE = r"(?:ensure|make sure|verify|confirm|check)(?: that)?"
_CHECKS = r"(?:\b(?:all|the|unit|tests?|suite|lint|linter|checks?) ){0,4}"
_EDITED = r"(?:\w+ )?(?:hand-)?(?:edited|modified|changed|touched)"
_FOLLOWED_BY = r"(?:be )?(?:reflected in|mirrored in|updat(?:e|ing)|an update to)"
# Other ways to give an order, each with what it comes to. They apply in this order.
_PARAPHRASES = {
    r"\b(?:do not|don't|never) forget to\b|\b(?:(?:make|be) sure|remember) (?:to|you)\b": "always",
    r"\b(?:you|we|and) (?:\w+ )?(?<!not )(?<!n't )(?<!never )(?:need|have) to\b": "you must",
    r"\b(?:(?:do|must|should|shall|may) not|don'?t|mustn't|shouldn't|(?:must|should) never)\b": "never",
    r"\b(?:what not to do|never(?: do)?|don'ts|avoid|forbidden|prohibited): ": "never ",
    r",? (?:under any circumstances?|for any reason|at all|without exception|no exceptions?|by hand)\b": "",
    r" until (?:\w+ ){1,2}(?:pass(?:es)?|clean|green)\b": "",
    r", (?=(?:it|they|this|that)(?:'s| is| are| will| gets?)\b)": "; ",
    r"\bprior to\b": "before",
    rf"\bat the end of (?:{_ANY}|the|a|your) (?:task|turn|session|work|change)\b": "before finishing",
    rf"\b(?:with|for|on|in the same \w+ as) (?={_ANY} (?:code )?changes?(?: to\b|[,;:]|$))": "after ",
    r" in the same (?:commit|change|pr)\b(?! as)": "",
    rf"\b(?:only (commit|push)|(commit|push) only) (?:after|once|when|if) ({_NAMES}) pass(?:es)?": (
        r"before \1\2, run \3"
    ),
    rf"\b{_ANY} ?time\b": "whenever",
    r"\b(?:this|the|our) (?:project|repo|repository|codebase|monorepo|workspace) uses\b": "use",
    rf"(^|[;:] )([^;:]*?) never be {_EDITED}\b": r"\1never edit \2",
    rf"({_NAMES}) never be (?:used|run|called)\b": r"never use \1",
    rf"({_NAMES}) (?:is|are) (?:strictly )?(?:forbidden|banned|prohibited|not allowed)\b": r"never use \1",
    rf"({_NAMES}) (?:is|are) (?:read-only|off[- ]limits)\b": r"never edit \1",
    r"^[\w ]+ not (?:done|complete|finished) until (.*) pass(?:es)?\b": r"before finishing, run \1",
    r"\bnever (commit|push)(?: \w+)? (?:without|before|until) (?:first )?(?:running )?": r"before \1, run ",
    rf"\b{_ENSURE} {_CHECKS}({_NAMES}) (?:pass|succeed)\w*": r"run \1",
    rf"\b{_ENSURE} [\w ]+ (?:is|are) \w+ed (?:with|by|using) (?={MARK})": "run ",
    rf"{_CHECKS}({_NAMES}) (?:must|should|has to) (?:\w+ )?(?:pass|succeed|be run|be clean)\b": r"run \1",
    rf"({_NAMES}) (?:must|should) (?:also )?be updated\b": r"update \1",
    rf"\bnever skip(?: running)?(?= {_CHECKS}{MARK})": "always run",
    rf"\b(?:{_ANY} )?(?:change|edit)s? (?:to|in|under) ([^;:,]*?) (?:requires?|must|should|needs?)(?: also)? "
    + _FOLLOWED_BY: r"after changing \1, update",
    rf"^{_ANY} changes? (?:must|should|needs?|requires?)(?: include| have| add)?": "after each change, add",
    rf"\bkeep ({MARK}) (?:in sync|up to date) with\b": r"update \1 after changing",
}
_FENCE = re.compile(r"```[^\n`]*\n([^`]*)```")
_ITEM = r"\n\s*(?:[-*]|\d+\.) "
_ASIDE = re.compile(r" ?\(([^()]*)\)")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)[.!?]+(?: |$)")


def sentences_of(text: str) -> tuple[list[str], list[str]]:
    """In lower case, and the names that their marks stand for."""
    prose, names = marked(_on_one_line(text))
    prose = re.sub(r"[*_]|[^\w\s!-~—–→\ue000-\uf8ff]", "", prose.lower().replace("’", "'"))
    prose = re.sub(r" ?(?:[—–→]|->) ?| --? ", "; ", " ".join(prose.split()))
    return [*map(_imperative, _SENTENCE_END.split(_ASIDE.sub(_inlined, prose)))], names


def _on_one_line(text: str) -> str:
    """A block of commands, or a list, becomes a list in its sentence."""

    def listed(block: re.Match[str]) -> str:
        lines = (line.partition("#")[0].strip().removeprefix("$ ") for line in block[1].splitlines())
        return " " + ", ".join(f"`{line}`" for line in lines if line) + ". "

    text = re.sub(rf"(?<=:){_ITEM}", " ", _FENCE.sub(listed, text))
    text = re.sub(rf"{_ITEM}(`)?", lambda item: ", `" if item[1] else ". ", text)
    return " ".join(re.sub(r"(?<![\w/.*`])\*\*|(?<![/*])\*\*(?![/*])", "", text).split())


def _inlined(aside: re.Match[str]) -> str:
    """Brackets may hold a contrast, a condition, or the name of what is before them. The rest explains."""
    inside, follows_a_name = aside[1], re.match(MARK, aside.string[aside.start() - 1 : aside.start()])
    if re.match(r"(?:not|never|no|instead of|rather than|use|only|if|when|in|for|before|after) ", inside):
        return f", {inside},"
    examples = r"(?:(?:e\.g\.|i\.e\.|such as|like|including|for example),? )?"
    named = re.fullmatch(rf"{examples}({_NAMES})(?:,? etc\.?)?", inside)
    return f" {named[1]}" if named and not follows_a_name else ""


def _imperative(sentence: str) -> str:
    for pattern, plainly in _PARAPHRASES.items():
        sentence = re.sub(pattern, plainly, sentence)
    return sentence
