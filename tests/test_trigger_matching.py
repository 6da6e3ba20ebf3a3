"""Which commands a lesson's triggers match, and which are inferred from its text."""

import pytest

from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.memory import Draft
from pmb_lsp.outcomes.shell import steps
from pmb_lsp.recall.words import terms
from pmb_lsp.triggers.commands import paths_shown_by, read_start
from pmb_lsp.triggers.inference import Inferred, inferred_triggers


def lesson(text, **fields):
    return Draft(kind="lesson", content=text, occurred_at=0, **fields)


@pytest.mark.parametrize(
    ("start", "line", "matches"),
    [
        ("git commit", "cd api && git add . && git commit -m 'x'", True),
        ("git commit", "git -C api -c user.name=a commit", True),
        ("git commit", "rtk git commit", True),
        ("git commit", "bash -c 'git commit'", True),
        ("git commit", "echo 'git commit'", False),
        ("git commit", "git log commit", False),
        ("git commit", "git commit-tree", False),
        ("git push --force", "git push origin main --force", True),
        ("git push --force", "git push origin main", False),
        ("git push --force", "git push --force-with-lease", False),
        ("rm -rf", "sudo rm -f -r build", True),
        ("pip", "CI=1 python3 -m pip install x", True),
        ("python -m pip install", ".venv/bin/pip install x", True),
        ("uv run", "uv run pytest", True),
        ("uv run pytest", "pytest -q", True),
        ("sudo", "/usr/bin/sudo ls", True),
        ("python", "python -m pytest", True),
        ("make test", "make test:unit", True),
        ("make test", "make testimony", False),
        ("make test", "make V=1 lint test", True),
        ("npm test", "npm run test", True),
        ("npm run lint", "npm run build", False),
        ("./deploy.sh", "bash scripts/../deploy.sh prod", True),
    ],
)
def test_a_start_matches_a_command_as_the_shell_would_run_it(start, line, matches):
    assert any(read_start(start).begins(step.program) for step in steps(line)) is matches


@pytest.mark.parametrize(
    ("line", "start", "is_coming"),
    [
        ("git add .", "git commit", True),
        ("git commit", "gh pr create", True),
        ("git push", "git commit", False),
        ("git status", "git push --force", False),
        ("terraform plan", "terraform apply", True),
        ("docker build .", "docker push", True),
        ("npm install", "npm publish", False),
        ("make test", "make deploy", False),
    ],
)
def test_one_command_foretells_another(line, start, is_coming):
    assert read_start(start).follows(steps(line)[0].program) is is_coming


@pytest.mark.parametrize(
    ("prompt", "start", "is_asked_for"),
    [
        ("commit this, please", "git commit", True),
        ("we are committing now", "git commit", True),
        ("add a button", "git add", False),
        ("find the bug", "find", False),
        ("then run make build again", "make build", True),
        ("A long plan. " * 40 + "Each commit has a hash.", "git commit", False),
    ],
)
def test_a_prompt_asks_for_a_command(prompt, start, is_asked_for):
    assert read_start(start).is_asked_for(prompt, set(terms(prompt))) is is_asked_for


def test_a_command_line_shows_the_files_that_it_reads_or_writes():
    line = "cd api && sed -n 1,9p pay.py | grep -v x; git add other.py; echo hi > ../notes.txt; ls ."

    assert [*paths_shown_by(steps(line))] == ["api/1,9p", "api/pay.py", "api/x", "api/../notes.txt", "api/."]


@pytest.mark.parametrize(
    ("text", "commands", "files"),
    [
        ("Run `make lint && make test -j4` before each commit", ["make lint", "make test", "git commit"], []),
        ("Use uv, never pip", ["uv", "pip"], []),
        ("Never force-push to main", ["git push"], []),
        ("Prefer git switch to git checkout; git history is sacred", ["git switch", "git checkout"], []),
        ("Rerun `frob sync` after a pull", ["frob sync"], []),
        ("Do not edit `gen/api.ts` or uv.lock", [], ["**/gen/api.ts", "uv.lock"]),
        ("Handlers belong in `shop/handlers/`", [], ["**/shop/handlers/**"]),
        ("Keep the `billing` package free of I/O", [], ["**/billing/**"]),
        ("Type hints are required in Python code", [], ["*.py"]),
        ("Go slowly, and make it work with Node.js and/or https://example.invalid/a.html", [], []),
        ("Write `import x` and `const y`, and commit to a design", [], []),
    ],
)
def test_commands_and_files_are_inferred_only_from_what_plainly_names_them(text, commands, files):
    every_step = "each commit" in text
    assert inferred_triggers(lesson(text)) == Inferred(tuple(commands), tuple(files), every_step)


def test_what_somebody_gave_replaces_the_guess():
    text = "Run `make gen`, not `git add`, after editing `api.proto`"

    assert inferred_triggers(lesson(text, details={"commands": ["buf"]})) == Inferred((), ("api.proto",))
    assert inferred_triggers(lesson(text, anchor=Anchor("file", "a.proto"))) == Inferred(("make gen",))
