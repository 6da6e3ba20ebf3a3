"""A rules file, and a past conversation in which one of its lines was broken."""

from pathlib import Path

from tests.support.transcripts import Worked

LINT, POLITE = "Run `make lint` before each commit.", "Keep error messages polite."
TEXT = f"# Rules\n\n- {LINT}\n- {POLITE}\n"
WITH_A_MISSING_FILE = f"{TEXT}- Keep amounts in `ledgerly/monies.py`.\n"


def with_a_past(project, path="AGENTS.md", text=TEXT):
    """An agent made three commits, and ran the linter before two."""
    project.write("Makefile", "lint:\n\ttrue\n")
    project.write(path, text)
    past = Worked(Path(project.machine.env["HOME"]), project.root, "one").prompt("Round the totals")
    for number in range(3):
        past.edit("ledgerly/money.py")
        if number:
            past.ran("make lint")
        past.ran(f"git commit -m try{number}")
