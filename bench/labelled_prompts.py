"""The model-labelled lessons and prompts in bench/prompts."""

from dataclasses import dataclass
from pathlib import Path

_FOLDER = Path(__file__).with_name("prompts")
_LOG_REPEATS = 8

Lessons = dict[str, list[str]]  # each text with its `when` phrases


@dataclass(frozen=True)
class Prompt:
    text: str
    language: str
    lesson: str | None  # None when it is off topic


def read_projects(part: str) -> dict[str, tuple[Lessons, list[Prompt]]]:
    """The lessons and prompts of each imaginary project in `tuning` or `held_out`."""
    return {file.stem: _read(file) for file in sorted((_FOLDER / part).glob("*.txt"))}


def _read(file: Path) -> tuple[Lessons, list[Prompt]]:
    """A line `= text` is a lesson, and `when text` a phrase of it. Any other is a language and a prompt.

    A prompt is about the lesson above it, and under a bare `=` about none.
    """
    lessons, prompts, lesson = {}, [], None
    for line in file.read_text(encoding="utf-8").splitlines():
        head, _, text = line.partition(" ")
        if head == "=":
            lesson = text or None
            lessons |= {text: []} if text else {}
        elif head == "when":
            lessons[lesson].append(text)
        elif head != "#":
            prompts.append(Prompt(text, head, lesson))
    return lessons, prompts


def with_logs(prompts: list[Prompt]) -> list[Prompt]:
    """Each prompt above or below some forty lines of an unrelated log."""
    logs = (_FOLDER / "logs.txt").read_text(encoding="utf-8").strip().split("\n\n")
    pasted = []
    for number, prompt in enumerate(prompts):
        parts = [prompt.text, *[logs[number % len(logs)]] * _LOG_REPEATS]
        pasted.append(Prompt("\n".join(parts[:: -1 if number % 2 else 1]), prompt.language, prompt.lesson))
    return pasted
