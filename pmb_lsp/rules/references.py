"""The names in one line of text that may be a project's files, commands or symbols."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

# How it is written. An "entry" heads a list's item or a table's row, and a "branch" is of a drawn tree.
Form = Literal["link", "branch", "entry", "quoted", "operand", "bare", "command", "symbol"]
# Whether its sentence takes it for granted, speaks of an example or of what is to come, or says it is gone.
Mood = Literal["asserted", "possible", "denied"]

MAX_LINE = 4_000
_CACHED_LINES = 16_384  # every line of a file is asked about at each keystroke

_CODE = re.compile(r"(?<!`)(`{1,2})([^`]{1,300})\1(?!`)")
_UNREAD = re.compile(r"~~[^~]+~~|<!--.*?-->|\b[a-z]+://[^\s)>`]+")
_LINK = re.compile(r"\[([^\[\]]*)\]\(<?([^\s()<>#?]*)[^()]*\)|^ {0,3}\[(?!\^)([^\]]+)\]: +([^\s#]+)\S*$")
_WORD = re.compile(r"[^\s`\"'(),;|=\u2013\u2014\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]+")
_PATH = re.compile(
    r"(?P<path>(?:\.{0,2}/)*(?:[\w.@+\[\]()-]+/)*(?:[\w.+\[\]-]*[\w\]]/?|(?<=/)))"
    r"(?:::?(?P<symbol>[A-Za-z_][\w.:]*)(?:\(\))?|:\d[\d:-]*|#[\w-]+|(?<=/)(?P<any>\.\.\.|[^/]*[*<{$].*))?"
)
_ITEM_START = re.compile(r"[\s>]*(?:[-*+]|\d+[.)]|\||#+)?[\s*_]*")
_BOLD_START = re.compile(r"\s*[-*+] \*\*")
_DESCRIBED = re.compile(r"[*_]*(?::|\s*\||\s+[-–—→(]|\s*$)")
_BARE_COMMAND = re.compile(
    r"(?<=\b[Rr]un )(?:make|just) \w[\w:-]*|\b(?:npm|pnpm|yarn|bun|mise) run \w[\w:-]*"
)
_SYMBOL = re.compile(r"((?:\w+(?:\.|::))*(\w+))(\(.*\))?")
_CODE_LIKE = re.compile(r"(?<![\w./-])(?=\w*?(?:[^\W_]_+[^\W_]|[a-z][A-Z]))\w+(?![\w/-]|\.\w)")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?;](?=\s|$)|\|")
_WRITES = re.compile(
    r"(?:>|\s(?:-o|--?out\S*|-coverprofile))[ =]*$"
    r"|\b(?:mkdir|touch|rm|cp|mv|tee|clone|curl|wget|echo|git|docker|create|new|init|add|install)\s"
    r"|\b(?:GET|POST|PUT|PATCH|DELETE) $"
)

_WORD_BETWEEN, _GAP = r"(?:[\s:,*(]+[\w'`/-]+)", r"[\s:,*(\[\"]*$"
_POSSIBLE_BEFORE = re.compile(
    r"(?i)\b(?:e\.g\.?|examples?|for instance|such as|like|named|naming|called"
    r"|if|unless|branch(?:es)?|(?:kebab|snake|camel|pascal).?case)"
    rf"{_WORD_BETWEEN}{{0,7}}{_GAP}"
    r"|\b(?:creat\w+|new(?! \w+s )|generat(?:es?|ing)|produces?|scaffolds?|emits?|writes?|outputs?|becomes?"
    r"|downloads?|your"
    r"|(?:written|saved?|stored?|generated|install(?:s|ed)?|copy|copied|cached|rename|builds?) (?:\S+ ){0,3}"
    rf"(?:to|into|as|in|at|under)|add(?= an? | `)|start with|prefix\w*){_WORD_BETWEEN}{{0,3}}{_GAP}"
    r"|\b(?:generated|git-?ignored|untracked)[\s:*]*$|^\W*(?:if|when) an? `.*"
)
_POSSIBLE_AFTER = re.compile(
    r"(?i)[\s*]*(?:\w+ )?\(?(?:(?:is|are|gets?|will be) (?:\w+ )?(?:created|generated|written|optional)"
    r"|if (?:it|present|any|one)|optional|created|prefix|branch)"
    r"|.{0,60}\b(?:git-?ignored|untracked|not (?:committed|tracked|checked in))"
)
_DESCRIBED_AS_MADE = re.compile(r"(?i)[^\s:]*[\s:|*(–—→-]+(?:auto-?)?(?:generated|created|git-?ignored)\b")
_DENIED_BEFORE = re.compile(
    r"(?i)(?:\b(?:formerly|previously|former|old|removed|deleted|instead of|rather than|replaces|avoid)"
    rf"|(?:\bnever|\bnot|n't) (?:create|add|use|commit|introduce|recreate|have)){_WORD_BETWEEN}{{0,2}}{_GAP}"
    rf"|\bnot?(?: (?:an?|separate|more|top-level))?{_GAP}"
    rf"|\bthere(?: is| are|'s) no{_WORD_BETWEEN}{{0,2}}{_GAP}"
)
_DENIED_AFTER = re.compile(
    r"(?i)[\s*]*(?:\w+ )?\(?(?:(?:was|were|has been|have been) (?:removed|deleted|renamed|moved|replaced)"
    r"|(?:is|are) gone|no longer|do(?:es)? ?n[o']t exist)"
)


class Mention(NamedTuple):
    name: str  # a path, a symbol's last word, or a whole command line
    start: int
    end: int
    form: Form
    mood: Mood = "asserted"
    symbol: str = ""  # after a path, as in `money.py::total`


def mood_of(before: str, after: str = "") -> Mood:
    """Of a name, given the text on each side of it."""
    before, after = _SENTENCE_END.split(before[-160:])[-1], _SENTENCE_END.split(after[:100])[0]
    if _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after):
        return "denied"
    return "possible" if _POSSIBLE_BEFORE.search(before) or _POSSIBLE_AFTER.match(after) else "asserted"


@lru_cache(maxsize=_CACHED_LINES)
def mentions_in_prose(line: str, wrapped: str = "") -> tuple[Mention, ...]:
    """`wrapped` is the line above, where this one goes on with its paragraph."""
    line = _UNREAD.sub(_blank, line[:MAX_LINE])
    if wrapped.count("`") % 2:  # it starts inside the code of the line above
        line = re.sub(r"^[^`]*`", _blank, line)
    prose = _CODE.sub(lambda code: "`" * len(code[0]), line)
    above = _CODE.sub("`", wrapped)
    found = [*_links(line, prose)]
    unlinked = _LINK.sub(lambda link: _own_words(link, line), prose)
    for code in _CODE.finditer(line):
        if unlinked[code.start()] == "`":
            is_entry = _ITEM_START.fullmatch(line, 0, code.start()) and _DESCRIBED.match(line, code.end())
            found += _in_code(code[2], code.start(2), "entry" if is_entry and not wrapped else "quoted")
    found += _paths_among_words(unlinked, 0, "bare")
    found += (Mention(each[0], *each.span(), "command") for each in _BARE_COMMAND.finditer(unlinked))
    found += (Mention(each[0], *each.span(), "symbol") for each in _CODE_LIKE.finditer(unlinked))
    return tuple(_in_its_mood(each, above, prose) for each in sorted(found, key=lambda each: each.start))


@lru_cache(maxsize=_CACHED_LINES)
def mentions_in_shell(line: str) -> tuple[Mention, ...]:
    """A remark follows a `#`, or in a list of commands, a dash or a wide gap."""
    prompted = re.fullmatch(
        r"(\s*(?:[$%>] )?)(.*?)((?:^|(?<=\s))#.*|(?<=\S)(?:  +(?![\s&|-])| +[-–—] ).*)?", line[:MAX_LINE]
    )
    if not prompted:
        return ()
    remarks = mentions_in_prose(" " * prompted.start(3) + prompted[3]) if prompted[3] else ()
    return (*_in_command(_UNREAD.sub(_blank, prompted[2]).rstrip("\\ "), prompted.start(2)), *remarks)


def path_in(written: str, start: int, form: Form) -> Mention | None:
    """Of a glob or a template, such as `src/*.py` or `src/<name>/`, only the folder is meant."""
    if not (found := _PATH.fullmatch(written)):
        return None
    end = found.end("symbol" if found["symbol"] else "path")
    is_a_template = (
        ("<" in written or written.endswith("...")) and written[0] != "." and found["path"].count("/") == 1
    )
    return Mention(
        found["path"],
        start,
        start + end,
        form,
        "possible" if is_a_template else "asserted",
        found["symbol"] or "",
    )


def _links(line: str, prose: str) -> Iterator[Mention]:
    for link in _LINK.finditer(prose):
        start, end = link.span(2 if link[2] is not None else 4)
        start += len("mdc:") * line.startswith("mdc:", start)  # Cursor's link to a file
        if re.fullmatch(r"(?![a-z]+:|www\.|//)[^`{}$*~]+", line[start:end]):
            yield Mention(unquote(line[start:end]), start, end, "link")


def _own_words(link: re.Match[str], line: str) -> str:
    """They need no check if they only repeat its path, or are about another site."""
    words, target = line[slice(*link.span(1))].strip("`./"), (link[2] or "").strip()
    is_local = target and words not in target
    return f" {link[1]}".ljust(len(link[0])) if is_local else _blank(link)


def _in_code(code: str, start: int, form: Form) -> Iterator[Mention]:
    if " " in code.strip() or code.startswith("./"):
        yield Mention(code, start, start + len(code), "command")
    if (symbol := _SYMBOL.fullmatch(code)) and (symbol[3] or len(symbol[2]) > 3):
        yield Mention(symbol[2], start, start + symbol.end(1), "symbol")
    if " " in code:
        yield from _operands(code, start) if not symbol else ()
    elif path := path_in(code, start, form):
        yield path


def _in_command(command: str, start: int) -> Iterator[Mention]:
    if command:
        yield Mention(command, start, start + len(command), "command")
        yield from _operands(command, start)


def _operands(command: str, start: int) -> Iterator[Mention]:
    for each in _paths_among_words(command, start, "operand"):
        before = re.split(r"&&|[;|]", command[: each.start - start])[-1]
        is_a_program = not before.strip() and "." not in each.name.rpartition("/")[2]  # which may be built
        is_a_filter = "/" not in each.name and re.search(r"(?:\btest|vitest|jest)\b", before)
        yield (
            each._replace(mood="possible") if is_a_program or is_a_filter or _WRITES.search(before) else each
        )


def _paths_among_words(text: str, start: int, form: Form) -> Iterator[Mention]:
    for word in _WORD.finditer(text):
        written = word[0].removeprefix("**") if form == "bare" and word[0][2:3] != "/" else word[0]
        at = start + word.end() - len(written)
        written = written if written.endswith("/...") else written.rstrip(".:!?")
        written = re.sub(r"(?<=[\w/]):?\*\*$", "", written) if at != start + word.start() else written
        is_cd = text.endswith("cd ", 0, word.start()) and form == "operand"
        if is_cd and (path := path_in(written, at, form)):
            yield path._replace(name=f"{path.name.rstrip('/')}/")
        elif (
            re.search(r"/|\w\.\w", written)
            and written[0] not in "@-"
            and (path := path_in(written, at, form))
        ):
            yield path


def _in_its_mood(mention: Mention, above: str, prose: str) -> Mention:
    if (
        mention.form == "bare"
        and _BOLD_START.fullmatch(prose, 0, mention.start)
        and prose.startswith("**", mention.end)
    ):
        return mention._replace(form="entry")
    if mention.form == "entry" and _DESCRIBED_AS_MADE.match(prose, mention.end):
        return mention._replace(mood="possible")
    if mention.form in ("link", "entry") or mention.mood != "asserted":
        return mention
    before, after = prose[: mention.start].rstrip("`"), prose[mention.end :].lstrip("`")
    if (
        mention.form in ("quoted", "bare")
        and re.match(r" (?:directory|folder)\b", after)
        and "/" in mention.name
    ):
        mention = mention._replace(name=f"{mention.name.rstrip('/')}/", form="quoted")
    return mention._replace(mood=mood_of(re.sub("`+", "`", f"{above} {before}"), after))


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
