"""Brings a lesson's text into plain sentences in the imperative, with a mark for each name."""

import re

from pmb_lsp.rules.suggestions.names import MARK, NAMES, marked

_ANY = r"(?:all|any|each|every)"
# Other ways to give an order, each with what it comes to. They apply in this order.
_PARAPHRASES = {
    r"\b(?:do not|don't|never) forget to\b|\b(?:(?:make|be) sure|remember) (?:to|you)\b": "always",
    r"\b(?:(?:do|must|should|shall|may) not|don'?t|(?:must|should)(?:n't| never| no longer))\b": "never",
    r"\bimports? nothing from\b": "never import",
    r"\b(?:(?:stay|keep) (?:away from|off)|steer clear of|refrain from|resist|stop(?= using))\b": "avoid",
    r"\b(?:nothing|no (?:code|files?))( (?:in|under) [^,;]*?)? (?:may|should|must|can)\b": r"code\1 never",
    rf"\b(prefer [^,;]*?) to (?={MARK})": r"\1 over ",
    r"\b(changes?|edits?)\b([^,;:]*?) (?:never|won't|ha(?:s|ve) no) (?:\w+ ){1,3}until\b": r"\1\2 need",
    rf"\b(?:edit|change|modify) ({NAMES}),? (?:and )?(?:then|and) (?=(?:re-?)?run)": r"after changing \1, ",
    r"\bnothing (?:is|gets) (commit|push)\w+(?: here)? (?:before|until|without)\b": r"before \1,",
    r",? so [^,;]*(?=, not )": "",  # a reason that parts a contrast from its order
    rf"\breplace[sd]? ({NAMES}) with ({NAMES})": r"use \2, not \1",
    r"\b(?:no longer use|(?:moved|migrated|switched) (?:away from|off(?: of)?))\b": "never use",
    rf"\bleave ({NAMES}|it|them) (?:alone|untouched|as (?:it )?is)\b": r"never edit \1",
    r"\b(?:what not to do|never(?: do)?|don'ts|avoid|forbidden|prohibited): (?:never )?": "never ",
    r"\b(never \w+): ": r"\1 ",
    r"\b(?:never|not) by hand\b": "never edit it",
    r",? (?:under any circumstances?|for any reason|at all|without exception|no exceptions?|by hand)\b": "",
    r" until (?:\w+ ){1,2}(?:pass(?:es)?|clean|green)\b": "",
    r"\b(?:prior to|ahead of(?! time))\b": "before",
    rf"\bat the end of (?:{_ANY}|the|a|your) (?:task|turn|session|work|change)\b": "before finishing",
    r" in the same (?:commit|change|pr)\b(?! as)": "",
    rf"\b(?:only (commit|push)|(commit|push) only) (?:after|once|when|if) ({NAMES}) pass(?:es)?": (
        r"before \1\2, run \3"
    ),
    rf"\b{_ANY} ?time\b": "whenever",
    r"\b(?:this|the|our) (?:project|repo|repository|codebase|monorepo|workspace) uses\b": "use",
    r"\b(?:nothing|no change) (?:is|counts as)\b": "work is",
    r"((?:[^\s,;]+ ){0,3}(?:task|work|change|edit)s?\b[^,;]*?) (?:is|are|counts as)(?:n't| not| only)? "
    r"(?:done|complete|finished|ready|verified) (?:only )?(?:until|once|when|after|without)\b": r"after \1,",
    r"\bnever (?:\w+ ){0,3}?(commit|push|finish|done|pr|pull request)(?: \w+){0,2} "
    r"(?:without|before|until)\b": r"before \1,",
    rf"(?:^|\b{_ANY} )(commit|push)e?s? (?:must|should|needs?|requires?|has to|have to)\b": r"before \1,",
    r"^(.*\b(?:code|files|scripts|changes)) (?:must|should|ha(?:s|ve) to) pass\b": r"after changing \1, run",
    rf"(?:keep )?({MARK}) and ({MARK}) (?:\w+ ){{0,4}}(?:in sync|in step|change together)\b": (
        r"update \2 after changing \1"
    ),
    rf"\bkeep ({MARK}) (?:in sync|in step|up to date) with\b": r"update \1 after changing",
}
_FENCE = re.compile(r"```[^\n`]*\n([^`]*)```")
_CODE_OR_LINK = re.compile(r"`[^`]*`(?P<more_lines>(?: `[^`]*`)+)?|\[(?P<label>[^\[\]]+)\]\([^()\s]*\)")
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

    text = _CODE_OR_LINK.sub(_without_remark, _FENCE.sub(listed, text))
    text = re.sub(rf"(?<=:){_ITEM}", " ", text)
    text = re.sub(rf"{_ITEM}(`)?", lambda item: ", `" if item[1] else ". ", text)
    return " ".join(re.sub(r"(?<![\w/.*`])\*\*|(?<![/*])\*\*(?![/*])", "", text).split())


def _without_remark(found: re.Match[str]) -> str:
    """A block of example code, a shell comment and a link to further reading name nothing to act on."""
    if found["more_lines"]:
        return "an example"
    if found["label"] is None:
        return re.sub(r"(?<=\w) +# [^`]*", "", found[0])
    return found["label"] if " " not in found["label"] or found["label"].startswith("`") else "a page"


def _inlined(aside: re.Match[str]) -> str:
    """Brackets may hold a contrast, a condition, or the name of what is before them. The rest explains."""
    inside, follows_a_name = aside[1], re.match(MARK, aside.string[aside.start() - 1 : aside.start()])
    if re.match(r"(?:not|never|no|instead of|rather than|use|only|if|when|in|for|before|after) ", inside):
        return f", {inside},"
    examples = r"(?:(?:e\.g\.|i\.e\.|such as|like|including|for example),? )?"
    named = re.fullmatch(rf"{examples}({NAMES})(?:,? etc\.?)?", inside)
    return f" {named[1]}" if named and not follows_a_name else ""


def _imperative(sentence: str) -> str:
    for pattern, plainly in _PARAPHRASES.items():
        sentence = re.sub(pattern, plainly, sentence)
    return sentence
