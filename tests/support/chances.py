"""A lesson with a rule, and conversations that keep or break it."""

from pmb_lsp.domain.evidence import Chance
from pmb_lsp.domain.rule import digest_of
from pmb_lsp.store.database import Database
from pmb_lsp.store.records import Records

LESSON = "Use uv for packages"
RULE = ("--never-run", "pip", "--instead", "uv")
PIP, UV = "pip install rich", "uv add rich"


def remember(project, *flags):
    return project.ask("remember", LESSON, *(flags or RULE))["id"]


def converse(project, *commands):
    """Returns whether the lesson came with the prompt."""
    claude = project.hooked()
    is_told = LESSON in claude.prompt("go on")
    for command in commands:
        claude.ran(command)
    claude.stop()
    return is_told


def audited(project, lesson, outcomes, at, told=None):
    """Stores one chance for each of some past conversations, as an audit does."""
    rule = digest_of(project.ask("show", lesson)["details"]["rule"])
    database = Database(project.store / "memory.sqlite")
    with database.transaction():
        for number, outcome in enumerate(outcomes):
            Records(database).chances.add(
                f"past-{at}-{number}", Chance(lesson, 1, rule, outcome, None, at, told)
            )
    database.close()
