"""The real agents, wired by `connect`, against a scripted model."""

import shlex
import sys

import pytest

from tests.agents.clis import CLIS

pytestmark = pytest.mark.agents

MONEY = "ledgerly/money.py"
RELEVANT = "Never use float for money: parse amounts with Decimal"
UNRELATED = "Tag Docker images with the commit hash before pushing them to the registry"
ON_A_FILE = "The night shift reads this file by hand, so leave its lines in order"
FACT = "The accountant closes the books on the third Tuesday"
PROMPT = "A price of 19.99 becomes 1998 cents. Fix how money amounts are converted."
TESTS = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
BROKEN, FIXED = (f"    return int({number}(amount) * 100)" for number in ("float", "Decimal"))


@pytest.fixture(params=CLIS, ids=lambda cli: cli.name)
def cli(request, semantic_project):
    cli = request.param(semantic_project)
    connected = semantic_project.run("connect", cli.name, env={"PATH": cli.path})
    assert connected.returncode == 0, connected.stderr
    return cli


def test_a_lesson_reaches_the_model_and_earns_the_turns_outcome(cli, project):
    lesson_id = project.remember(RELEVANT, f"{MONEY}::to_cents")
    project.remember(UNRELATED)
    project.write("rota.txt", "Monday\n")
    project.remember(ON_A_FILE, "rota.txt")
    project.ask("warmup")
    editor = project.editor(options={"firstStart": False})
    editor.open(MONEY)
    assert "not shown yet" in editor.titles(MONEY)[0][1]

    requests = cli.converse(
        PROMPT,
        [
            cli.shell(TESTS),
            cli.memory("prepare", message=PROMPT),
            *cli.edit(str(project.root / MONEY), BROKEN, FIXED),
            *cli.edit(str(project.root / "rota.txt"), "Monday", "Friday"),
            cli.shell(TESTS),
            cli.memory("record_batch", items=[{"type": "fact", "content": FACT}]),
        ],
    )

    assert requests[0].count(RELEVANT) == 1
    assert UNRELATED not in "".join(requests)
    assert (requests[0].count(ON_A_FILE), requests[-1].count(ON_A_FILE)) == (0, 1)
    [fact] = (memory for memory in project.ask("list") if memory["content"] == FACT)
    assert fact["author"] == cli.author
    assert fact["id"] in requests[-1]
    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("pass",)]
    assert project.query("SELECT actor, ending, result FROM turns") == [(cli.author, "stop", "pass")]
    lesson = project.impact_of(lesson_id)
    assert (lesson["n"], lesson["success_rate"]) == (1, 1)
    [(line, title)] = editor.titles(MONEY)
    assert "shown 1×" in title
    assert "checks passed in 1 of 1 conversation" in editor.hover(MONEY, line, len("def to_"))
