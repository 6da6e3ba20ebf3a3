"""Holds each agent's record of what it loads to what the real agent sends its model."""

import pytest

from pmb_lsp.agents import agent_named
from pmb_lsp.exchange.rules_files.loading import Loader
from tests.agents.clis import CLIS, ClaudeCode, Copilot
from tests.agents.test_agents import connected

pytestmark = pytest.mark.agents

NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/all.md")
FILLER = "This line only takes up some room in the file.\n\n" * 700  # more than Codex loads


def rule(name):
    return f"Never mention the word «{name}» in a reply"


@pytest.mark.parametrize("kind", CLIS, ids=lambda cli: cli.name)
def test_each_line_reaches_the_model_once_whether_it_is_loaded_or_told(kind, project):
    def word(path):
        return rule(path.replace(".md", "").replace("/", " "))

    paths = [*(folder + name for folder in ("", "billing/") for name in NAMES), "docs/style.md"]
    for path in paths:
        project.write(path, f"- {word(path)}\n")
    project.write("CLAUDE.md", f"- {word('CLAUDE.md')}\n\n@docs/style.md\n")
    project.write("AGENTS.md", f"- {word('AGENTS.md')}\n\n{FILLER}- {rule('late')}\n")
    project.write(".claude/rules/py.md", f"---\npaths: billing/*.py\n---\n- {rule('python')}\n")
    project.write("billing/invoice.py", "total = 1\n")
    cli = connected(kind, project)
    project.printed("import")

    requests = cli.converse("Look around", [cli.read(str(project.root / "billing/invoice.py"))])

    lines = [*map(word, paths), rule("late"), rule("python")]
    assert {line: requests[-1].count(line) for line in lines} == dict.fromkeys(lines, 1)


@pytest.mark.parametrize("kind", CLIS, ids=lambda cli: cli.name)
def test_an_agent_that_starts_in_a_subfolder_loads_what_its_record_says(kind, project):
    copilots = (".github/copilot-instructions.md", ".github/instructions/all.instructions.md")
    names = (*NAMES, "CLAUDE.local.md", ".claude/CLAUDE.md", *copilots, ".github/instructions/notes.md")
    paths = [folder + name for folder in ("", "a/", "a/b/", "a/b/below/", "side/") for name in names]
    chain = [f"a/b/part{number}.md" for number in range(7)]
    includes = {f"a/b/{name}": "@part0.md" for name in NAMES[:3]} | dict.fromkeys(NAMES[:3], "@outside.md")
    includes |= {path: f"@part{number + 1}.md" for number, path in enumerate(chain)}
    paths += [*chain, "outside.md", "a/AGENTS.override.md"]
    for path in paths:
        project.write(path, f"{rule(path)}\n\n{includes.get(path, '')}\n")
    cli = kind(project.at("a/b"))

    [request] = cli.converse("Look around", [])

    loader = Loader(agent_named(cli.name).loading(project.root), project.root, project.root / "a/b")
    expected = {each.path.relative_to(project.root).as_posix() for each in loader.at_start()}
    assert {path for path in paths if rule(path) in request} == expected


@pytest.mark.parametrize("kind", CLIS, ids=lambda cli: cli.name)
def test_a_subagent_gets_each_line_once(kind, project):
    for name in NAMES[:3]:
        project.write(name, f"- {rule(name[:-3])}\n")
    project.write("billing/CLAUDE.md", f"- {rule('billing')}\n")
    project.write("billing/invoice.py", "total = 1\n")
    cli = connected(kind, project)
    project.printed("import")
    read, lines = (
        cli.read(str(project.root / "billing/invoice.py")),
        ("AGENTS", "CLAUDE", "GEMINI", "billing"),
    )
    bare = {ClaudeCode: "Explore", Copilot: "explore"}.get(kind)

    for options in [{}, {"subagent_type": bare}] if bare else [{}]:
        cli.converse("Look around", [read, cli.subagent(**options), cli.shell("sleep 1")], [read])

        assert [cli.subagent_requests[-1].count(rule(each)) for each in lines] == [1] * len(lines), options
