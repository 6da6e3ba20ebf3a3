"""Matches the start of a command against what an agent runs, and foresees what it will run next."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from pmb_lsp.outcomes.folders import join
from pmb_lsp.outcomes.runners import find_runner
from pmb_lsp.outcomes.shell import Program, Step, bare_name, steps
from pmb_lsp.recall.vocabulary import telling
from pmb_lsp.recall.words import terms

# How work leaves a checkout. Edits lead to all of these, and each to the ones after it.
_HANDING_IN = (("git", "add"), ("git", "commit"), ("git", "push"), ("gh", "pr"), ("glab", "mr"))
_SHOWS_FILES = re.compile(
    r"(?:git (?:diff|show|blame)|tee|cat|bat|nl|head|tail|less|more|sed|awk|jq|yq|[ef]?grep|rg|ag"
    r"|ls|tree|find|fd|gc|type|dir) "
)
# In a longer prompt, such as a pasted plan, a word like "migrate" asks for no command.
_SHORT_PROMPT = 400


@dataclass(frozen=True, slots=True)
class Start:
    """The start of a command, such as `git push --force`."""

    text: str
    words: tuple[str, ...]  # its program, then its arguments that are not flags
    flags: frozenset[str]
    # What it is, if it is a test, build, lint or deploy command.
    kind: str | None

    def begins(self, program: Program) -> bool:
        """Under any of its wrappers. Flags may stand anywhere."""
        return any(self._begins(_usual([bare_name(name), *rest])) for name, *rest in program.spellings)

    @property
    def follows_edits(self) -> bool:
        return self.kind in ("test", "lint") or self.words[:2] in _HANDING_IN or self.words == ("git",)

    def follows(self, program: Program) -> bool:
        """As a commit follows `git add`, and `terraform apply` follows `terraform plan`."""
        ran = tuple(program.words[:2])
        if ran in _HANDING_IN:
            return self.words[:2] in _HANDING_IN[_HANDING_IN.index(ran) :]
        if self.kind != "deploy" or self.words[0] != ran[0]:
            return False
        # A tool that also runs tests or scripts is used all day, so its use foretells nothing.
        return ran[0] != "git" and not _kind_of([ran[0], "test"], known_by="command")

    def is_asked_for(self, prompt: str, prompt_terms: set[str]) -> bool:
        """The prompt spells it out, or is short and has its verb, as "commit this" does."""
        verb = terms(self.words[-1])
        is_telling = any(telling(each) == 1 for each in verb)
        if is_telling and len(prompt) <= _SHORT_PROMPT and prompt_terms.issuperset(verb):
            return True
        is_there = (is_telling or len(self.words) > 1) and self.text in prompt
        return is_there and bool(re.search(rf"(?<![\w-]){re.escape(self.text)}(?![\w-])", prompt))

    def _begins(self, words: Sequence[str]) -> bool:
        if words[0] != self.words[0] or not self.flags <= _flags_among(words):
            return False
        wanted = list(self.words[1:])
        for before, word in pairwise(words):
            # A task's variants count as that task: `test:unit` is `test`.
            if wanted and f"{word}:".startswith(f"{wanted[0]}:"):
                del wanted[0]
            elif wanted and not (word.startswith("-") or before.startswith("-") or words[0] == "make"):
                return False  # it is no flag, no flag's value, and not one of several goals
        return not wanted


@lru_cache(maxsize=4_096)
def read_start(text: str) -> Start | None:
    """None unless the text is one simple command. `python -m pip` is `pip`, but `sudo` alone is `sudo`."""
    found = steps(text)
    if len(found) > 1 or not text.split():
        return None
    program, *arguments = _usual(found[0].program.words if found else text.split())
    words = (program, *(each for each in arguments if not each.startswith("-")))
    return Start(text, words, _flags_among(arguments), _kind_of([program, *arguments]))


def programs_related_to(programs: Sequence[Program]) -> set[str]:
    """The first word of every start that may begin or follow one of these."""
    names = {bare_name(words[0]) for program in programs for words in program.spellings}
    return names | {name for name, _ in _HANDING_IN} if "git" in names else names


def paths_shown_by(line: Sequence[Step]) -> Iterator[str]:
    """What may be a file, a folder or a glob that the line shows or writes, from where it began."""
    for step in line:
        named = [step.stdout_file]
        if shown := _SHOWS_FILES.match(f"{step.text[:40]} "):
            arguments = [each for each in step.program.words[shown[0].count(" ") :] if each[:1] != "-"]
            named += arguments if arguments or step.piped_into else ["."]
        yield from (join(step.folder, each) for each in named if each)


def _usual(words: list[str]) -> list[str]:
    """`npm run test` is `npm test`."""
    is_a_script = words[0] in ("npm", "pnpm", "yarn") and words[1:2] == ["run"] and len(words) > 2
    return [words[0], *words[2:]] if is_a_script else words


def _flags_among(words: Sequence[str]) -> frozenset[str]:
    """`-rf` is `-r` and `-f`. `--target=x` is that, and `--target`."""
    flags: set[str] = set()
    for word in takewhile(lambda word: word != "--", words):
        if re.fullmatch(r"-[A-Za-z]{1,4}", word):
            flags.update(f"-{letter}" for letter in word[1:])
        elif re.match(r"-[^\s=]*(?:=|$)", word):  # with a space, it is a quoted text
            flags.update((word, word.partition("=")[0]))
    return frozenset(flags)


def _kind_of(words: list[str], known_by: str = "") -> str | None:
    found = find_runner(words)
    accepted = (known_by,) if known_by else ("command", "subcommand")
    return found[0].kind if found and found[0].known_by in accepted else None
