"""How much of one program's output and exit code a command line leaves visible."""

import re
from dataclasses import dataclass
from typing import Literal

from pmb_lsp.outcomes.shell import Step

# `end`: the output's end is there. `lines`: chosen lines are. `start`: the end was cut off.
# `altered`: the text may have been rewritten.
View = Literal["all", "end", "lines", "start", "altered", "nothing"]

_WORST_FIRST: tuple[View, ...] = ("nothing", "altered", "start", "lines", "end", "all")
_READERS = ("cat", "tail", "head", "grep", "egrep", "rg", "sed", "less", "awk", "wc")
_ADD_NOTHING = ("true", ":", "exit", *_READERS)
_SEARCHERS = ("grep", "egrep", "rg")
_INVERTS = re.compile(r" (?:-[a-zA-Z]*v[a-zA-Z]*|--invert-match) ")
_INLINE_TRACEBACK = re.compile(r'^Traceback .*\n  File "<string>".*\n(?: .*\n)*.*', re.MULTILINE)
_SAVED_OUTPUT = re.compile(r".*\.(?:log|out)|.*(?:log|out|output|results?)\.txt")
_LINE_COUNT = re.compile(r"(?:head|tail)(?: -(?:n ?|-lines[= ])?(\d{1,9}))?(?: [^-]\S*)?")
_NUMBERS_LINES = re.compile(r"(?:e?grep|rg) (?:.* )?-[a-zA-Z]{0,8}n")
_CUTS_LINES = re.compile(r"(?:cut|awk) |(?:e?grep|rg) (?:.* )?(?:-[a-zA-Z]*o[a-zA-Z]*|--only-matching) ")
_EXIT_CODE = re.compile(r"\$\?|\$\{\?\}")
_PIPED_EXIT_CODE = re.compile(r"\$\{PIPESTATUS\[0\]\}")
_LAST_EXIT_CODE = re.compile(r"(?i)\$(?:lastexitcode\b|\{lastexitcode\}|\(\$lastexitcode\))")
_MAX_ECHOED_LINES = 20
_SHORTEST_SAFE_TAIL = 200  # bytes; fewer may begin within a summary, after its "1 failed,"


@dataclass(frozen=True, slots=True)
class Sight:
    output: str | None  # None when it was not captured
    view: View
    exit_code: int | None  # the program's own, if that is known
    line_exit_code: int | None
    keeps_failures: bool = False  # its filters choose lines, and those of failures are among them
    is_cut_by_agent: bool = False
    prints_last: bool = True  # no later command on the line can have added to the output

    @property
    def has_end(self) -> bool:
        return self.view in ("all", "end")


def sight_of(at: int, steps: list[Step], exit_code: int | None, output: str | None, is_cut: bool) -> Sight:
    step, later = steps[at], steps[at + 1 :]
    owned = step.owns_failure and (step.alone or output is not None) if exit_code else step.owns_success
    left_early = any(each.program.words in (["exit"], ["exit", str(exit_code)]) for each in steps[:at])
    own_exit_code = exit_code if owned and not left_early else None
    if output is None:
        return Sight(None, "nothing", own_exit_code, exit_code)
    if own_exit_code is None:
        own_exit_code = _echoed_exit_code(step, later[len(step.filters) :], output)
    view = _view(step, steps, at, output)
    if is_cut and view in ("all", "end", "lines"):
        view = "start"
    if step.shares_filters and view not in ("all", "nothing"):
        view = "altered"
    if any(_NUMBERS_LINES.match(each.text) for each in steps[at:]):
        output = re.sub(r"(?m)^\d+[:-]", "", output)
    output = "" if view == "nothing" else _without_echoes(_without_later_errors(output, later), steps)
    keeps_failures = view == "lines" and step.stderr != "dropped" and _keeps_failures(later)
    prints_last = all(each.piped_into or each.name in _ADD_NOTHING for each in later)
    return Sight(output, view, own_exit_code, exit_code, keeps_failures, is_cut, prints_last)


def _keeps_failures(later: list[Step]) -> bool:
    searches = [each.text for each in later if each.name in _SEARCHERS]
    keeping = (("fail" in search.lower()) != bool(_INVERTS.search(search)) for search in searches)
    return bool(searches) and all(keeping)


def _without_later_errors(output: str, later: list[Step]) -> str:
    """A later `python -c` names itself in its traceback."""
    has_inline_python = any(re.match(r"python[\d.]* -c ", each.text) for each in later)
    return _INLINE_TRACEBACK.sub("", output) if has_inline_python else output


def _view(step: Step, steps: list[Step], at: int, output: str) -> View:
    written = {each.stdout_file for each in steps}
    written.update(word for each in steps if each.name == "tee" for word in each.program.words)
    readers = [each for each in steps if each.name in _READERS and not each.piped_into]
    printed = {word for each in readers if not each.stdout_file for word in each.program.words[1:]}
    if any(map(_SAVED_OUTPUT.fullmatch, printed - written)):  # it may hold an earlier run's summary
        return "nothing" if step.stdout_file else "altered"
    filters = step.filters
    if step.stdout_file:
        later = (each for each in steps[at + 1 :] if each in readers)
        if not (shown := [each for each in later if step.stdout_file in each.program.words]):
            # What is left is its stderr, or another program's.
            return "altered" if step.stderr == "shown" else "nothing"
        filters += (shown[-1].program.words, *shown[-1].filters)
    views = [_through(words, output, words is filters[-1]) for words in filters]
    return min([*views, "lines" if step.stderr == "dropped" else "all"], key=_WORST_FIRST.index)


def _through(words: list[str], output: str, is_last: bool) -> View:
    name, text = "".join(words[:1]), " ".join(words)[:500]
    limit = _LINE_COUNT.fullmatch(text)
    if limit and is_last and output.count("\n") + 1 < int(limit[1] or 10):
        return "all"
    if name == "tail":
        size = re.search(r" -c ?(\d{1,9})\b", text)
        return "altered" if size and int(size[1]) < _SHORTEST_SAFE_TAIL else "end"
    if name in ("tee", "cat", "less", "more"):
        return "all"
    if name == "sed" and "fail" in text.lower() and " -n" not in text:
        return "altered"
    if name in ("head", "sed"):
        return "start"
    return "altered" if _CUTS_LINES.match(text) else "lines"


def _without_echoes(output: str, steps: list[Step]) -> str:
    """Removes what the line's own `echo` printed, which may look like a runner's summary."""
    lines = output.split("\n")[::-1]
    for step in steps:
        for echoed in re.split(r"\n|\\n", _echoed(step))[:_MAX_ECHOED_LINES]:
            if step.name in ("echo", "printf") and echoed and echoed.rstrip() in lines:
                lines.remove(echoed.rstrip())  # once: `&& echo OK` leaves unittest's own
    return "\n".join(reversed(lines))


def _echoed_exit_code(step: Step, later: list[Step], output: str) -> int | None:
    """The exit code that `; echo $?` printed."""
    if not (later and later[0].name == "echo" and later[0].depth == step.depth):
        return None
    if later[0].stdout_file or step.piped_into or not step.ends_its_chain:
        return None
    in_posix = _PIPED_EXIT_CODE if step.filters else _EXIT_CODE
    around = (in_posix if step.shell == "posix" else _LAST_EXIT_CODE).split(_echoed(later[0]))
    if len(around) != 2 or "$" in "".join(around):
        return None
    codes = re.findall(rf"^{re.escape(around[0])}(\d{{1,3}}){re.escape(around[1])}$", output, re.MULTILINE)
    return int(codes[0]) if len(codes) == 1 else None


def _echoed(step: Step) -> str:
    return " ".join(word for word in step.program.words[1:] if word not in ("-e", "-n"))
