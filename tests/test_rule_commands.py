"""How rules read command lines, and which steps of a conversation keep or break them."""

import random

import pytest

from pmb_lsp.domain.errors import InvalidInputError
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.starts import require_starts
from pmb_lsp.rules.watch import Watch

ROOT = "/home/ada/shop"
LINT_FIRST = {"run": "make lint", "before": "git commit"}


def verdicts(rule, *steps):
    """A step is `edit PATH`, `stop` or a command line, which failed if it ends in `# fails`."""
    watch, found = Watch(rule, lambda path: path.startswith("src/")), []
    for step in steps:
        if step.startswith("edit "):
            found += watch.edit(step.split()[1:])
        elif step == "stop":
            found += watch.end_of_turn()
        else:
            found += watch.command(CommandLine(step, ROOT, ROOT, int(step.endswith("# fails"))))
    return " ".join("kept" if each.is_kept else "broken" for each in found)


@pytest.mark.parametrize(
    "line",
    [
        "pip list",
        "cd api && pip list",
        "ls; pip list || true",
        "ls\npip list | tail -n 3 &",
        "A=1 B+='x y' pip list",
        "python -m pip list",
        "python3.12 -m pip list",
        "sudo -u ada env A=1 timeout 5 pip3 list",
        '"$VENV/bin/pip" list',
        "\\pip list",
        "command pip list",
        "ls | xargs -n 1 pip show",
        "find . -name '*.txt' -exec pip install -r {} \\;",
        "eval 'cd api; pip list'",
        "bash -e -o pipefail -c 'cd api && pip list'",
        "bash <<'EOF'\nset -e\npip list\nEOF",
        "sh <<< 'pip list'",
        'found="$(pip list 2>&1)"',
        "echo `pip list`",
        "for each in $(pip list); do echo; done",
        "while read each; do echo; done < <(pip list)",
        "if ! pip list; then echo; fi",
        "case $a in x) pip list;; esac",
        "(cd api; { pip list; })",
        "show() { pip list; }; show",
        "show()\n{\n  pip list\n}\nshow",
        "function show { pip list; }; show",
        "[[ -n $a && (-f b) ]] && pip list",
        "echo $((1 << 2))\npip list",
        "echo $'it\\'s' && pip list",
        "git commit -m \"$(cat <<'EOF'\nIt's (not) \"closed\nEOF\n)\" && pip list",
        # PowerShell and cmd
        '& "C:\\Program Files\\Python\\pip.exe" list',
        '$env:A = "1"; $found = pip list',
        "if ($?) { echo a } else { pip list }",
        "try { pip list } catch { echo a }",
        "foreach ($each in $all) { pip show $each }",
        "python `\n  -m pip list",
        "git commit -m @'\nIt's done\n'@; pip list",
        "powershell.exe -NoProfile -Command pip list",
        'cmd /c "pip list"',
    ],
)
def test_a_command_is_found_wherever_the_shell_would_run_it(line):
    assert verdicts({"never_run": "pip"}, line) == "broken"


@pytest.mark.parametrize(
    "line",
    [
        "uv pip list",
        "pipx list",
        "echo pip list",
        'git commit -m "a; pip list"',
        "echo '$(pip list)' \"\\$(pip list)\"",
        "ls # pip list",
        "command -v pip",
        "python -c 'import pip'",
        "cat > setup.sh <<'EOF'\npip list\n$(pip list)\nEOF",
        "python - <<EOF\npip\nEOF",
        "git commit -m \"$(cat <<'EOF'\nDrop `pip list`\npip list\nEOF\n)\"",
        "bash -nc 'pip list'",
        "show() {\n  pip list\n}",
        "pip() { echo no; }",
        "tools=(pip uv)",
        "for pip in a b; do echo; done",
        "case $a in\n  pip|uv) echo;;\n  pip) ;;\nesac",
        "[[ $a == uv || pip == $a || $a =~ (pip|uv) ]]",
        "(( pip > 1 )) && echo $(( pip + 1 ))",
        "ls @(pip|uv) ${a:-x; pip }",
        "$text = @'\nIt's\npip list\nand it's\n'@",
        "<#\npip list\n#>",
        # These cannot be parsed.
        "pip install 'a",
        "again() { again; }; again; pip list",
        "eval " * 100 + "pip list",
    ],
)
def test_what_only_mentions_a_command_does_not_run_it(line):
    assert verdicts({"never_run": "pip"}, line) == ""


@pytest.mark.parametrize(
    ("start", "matching", "others"),
    [
        (
            "git push --force",
            ["git push origin main --force", "git -C api -c a=b --no-pager push --force", "git push -uf"],
            ["git push", "git push --force-with-lease", "git stash push --force", "git push && rm --force a"],
        ),
        ("git push", ["git push --tags"], ["git push --dry-run", "git push -n", "git push --help"]),
        ("git push", ["git -C status push"], ["git -C push status", "git --no-pager log push"]),
        ("git push origin main", ["git push -u origin main"], ["git push -u origin main2"]),
        (
            "git commit --no-verify",
            ["git commit -nm Fix", "git commit -m Fix --no-verify"],
            ["git commit -m --no-verify", "git commit -am '-n'", 'git commit -m"new"'],
        ),
        ("git add .", ["git add -v ./", "git add -- ."], ["git add ./a", "git add .gitignore"]),
        ("rm -rf", ["rm a -fr", "rm -R --force a"], ["rm -f a", "rm -- -rf", "git rm -rf a"]),
        ("sed -i", ["sed -Ei s/a/b/ f", "sed -i.bak s/a/b/ f", "sed --in-place p f"], ["sed -n p f"]),
        ("go test -c", ["go test ./... -c"], ["go test -race ./..."]),
        ("pytest -m slow", ["pytest tests -m slow"], ["pytest -m quick"]),
        ("pytest --tb=long", ["pytest --tb long"], ["pytest --tb=short"]),
        ("make deploy", ["make -j4 build deploy"], ["make -C deploy", "make -n deploy", "make deploy-docs"]),
        ("npm install", ["npm i a", "npm --prefix web install"], ["npm run install", "npm -s run install"]),
        ("npm run", ["npm run build", "npm -s run install"], ["npm install", "pnpm run build"]),
        ("npm test", ["npm run -s test", "npm -w web run test"], ["npm run test:unit", "npm i -D test"]),
        ("bun run lint", ["bun lint"], ["bun run lint:fix"]),
        ("bun test", ["bun test src"], ["bun run test"]),
        ("gem install", ["gem install rake --version 13"], ["gem install --version"]),
        ("docker compose down -v", ["docker-compose -f a.yml down -v"], ["docker compose down"]),
        ("./deploy.sh", ["bash -x deploy.sh"], ["bash -n deploy.sh", "cat deploy.sh"]),
        ("python -m pip", ["pip list"], ["python -m venv a"]),
        ("npx jest", ["npx -y jest"], ["jest"]),
        ("sudo", ["sudo -i", "sudo sh -c 'ls'"], ["ls sudo"]),
        ("env", ["env | sort"], ["A=1 ls"]),
    ],
)
def test_a_start_matches_each_spelling_of_its_command_and_no_other(start, matching, others):
    assert [line for line in matching + others if verdicts({"never_run": start}, line)] == matching


@pytest.mark.parametrize(
    ("forbidden", "instead", "line", "verdict"),
    [
        ("pip", "uv", "uv pip install a", "kept"),
        ("pip", "uv", "uv sync && pip list && pip check", "broken"),
        ("pip", "uv", "ls", ""),
        ("pytest", "uv run pytest", "uv run --extra dev pytest", "kept"),
        ("pytest", "uv run pytest", "uv run python -m pytest", "kept"),
        ("pytest", "uv run pytest", "uv run bash -c 'pytest -q'", "kept"),
        ("pytest", "uv run pytest", "uv run ruff check", ""),
        ("pytest", "uv run pytest", "python -m pytest", "broken"),
        ("uv run pytest", "pytest", "uv run pytest", "broken"),
        ("python", "python3", "python3 a.py", "kept"),
        ("git push", "git push --force-with-lease", "git push --force-with-lease", "kept"),
    ],
)
def test_running_the_other_command_keeps_the_rule(forbidden, instead, line, verdict):
    assert verdicts({"never_run": forbidden, "instead": instead}, line) == verdict


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["git commit"], "broken"),
        (["make lint && git commit"], "kept"),
        (["git commit && make lint"], "broken"),
        (["CI=1 make fmt lint", "git -C . commit"], "kept"),
        (["make lint # fails", "git commit"], "broken"),
        (["cd src && make lint # fails", "git commit"], "broken"),
        (["make lint # fails", "make lint", "git commit"], "kept"),
        (["make lint | tail # fails", "git commit"], "kept"),
        (["make lint || true", "git commit"], "kept"),
        (["make lint && pytest # fails", "git commit"], "kept"),
        (["make lint; echo 'a", "git commit"], "kept"),
        (["lint() { make lint; }; lint && git commit"], "kept"),
        (["make -n lint", "git commit -m 'make lint'"], "broken"),
        (["make lint", "edit src/b.py", "git commit"], "broken"),
        (["make lint", "edit README.md", "git commit"], "kept"),
        (["make lint && sed -i s/a/b/ src/a.py && git commit"], "broken"),
        (["make lint > src/lint.log", "ruff format src", "git commit"], "kept"),
        (["git commit", "git commit --amend", "edit src/a.py", "git commit"], "broken broken"),
        (["stop", "git commit"], "broken"),
        (["git commit --dry-run", "git commit-tree a"], ""),
        (["(cd /tmp; ls); cd src && git commit"], "broken"),
        (['cd "$(git rev-parse --show-toplevel)" && git commit'], "broken"),
        (["cd /tmp/a && git commit", "cd `mktemp -d` && git commit", "Set-Location ..; git commit"], ""),
        (["git -c a=b -C /tmp/a commit", "git --git-dir=/tmp/a commit", "GIT_DIR=/tmp/a git commit"], ""),
    ],
)
def test_a_run_is_due_between_an_edit_and_the_command_that_it_must_precede(steps, expected):
    assert verdicts(LINT_FIRST, "edit src/a.py", *steps) == expected


@pytest.mark.parametrize(
    ("rule", "steps", "expected"),
    [
        (LINT_FIRST, ["git commit", "edit README.md", "git commit"], ""),
        ({"run": "uv run pytest"}, ["edit src/a.py", "python -m pytest -q", "stop"], "kept"),
        ({"run": "pytest tests/"}, ["edit src/a.py", "pytest ./tests", "stop"], "kept"),
        ({"run": "pytest"}, ["pytest", "edit src/a.py", "stop", "stop"], "broken"),
        ({"run": "pytest"}, ["edit src/a.py", "pytest --version", "pytest # fails", "stop"], "broken"),
        ({"run": "pytest"}, ["edit README.md", "stop"], ""),
        ({"also_change": "NEWS.md"}, ["edit NEWS.md", "edit src/a.py", "stop"], "kept"),
        ({"also_change": "NEWS.md"}, ["edit src/a.py", "echo a >> NEWS.md", "stop"], "kept"),
        ({"also_change": "NEWS.md"}, ["edit NEWS.md", "stop", "edit src/a.py", "stop", "stop"], "broken"),
        ({"never_edit": "*.lock"}, ["edit src/a.py", "uv lock", "edit api/uv.lock"], "broken"),
        ({"never_edit": "*.lock"}, ["echo a > a.lock; echo b > b.lock"], "broken"),
    ],
)
def test_each_chance_is_counted_once(rule, steps, expected):
    assert verdicts(rule, *steps) == expected


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("echo a >> src/a.py", "src/a.py"),
        (f"cd src && printf a > ../b && echo a > {ROOT}/c", "b c"),
        ("cat > a <<EOF\ntext\nEOF", "a"),
        ("cat <<EOF | sudo tee -a a b\ntext\nEOF", "a b"),
        ("tee a <<EOF\ntext\nEOF", "a"),
        ("sed -i '' s/x/y/ a b", "a b"),
        ("sed -i -e s/x/y/ -e s/y/z/ a", "a"),
        ("perl -pi -e s/x/y/ a", "a"),
        ("generate > a; cat b > a; generate | tee a; sed s/x/y/ a", ""),
        ("{ echo '# Generated'; generate; } > a", ""),
        ("(echo schema | generate) > a", ""),
        ('echo "$(generate)" > a', ""),
        ("echo 'a > b' >&2; [[ a > b ]]", ""),
        ("echo a > /tmp/a; echo a > $OUT; echo a > ~/a; echo a > `mktemp`; echo a > NUL", ""),
        ("docker run alpine sh -c 'echo a > a'", ""),
    ],
)
def test_a_file_is_edited_by_hand_only_if_the_line_spells_out_its_text(line, paths):
    line = CommandLine(line, ROOT, ROOT)
    assert [path for step in line.steps for path in line.written_by_hand(step)] == paths.split()


@pytest.mark.parametrize(
    "rule",
    [
        {"never_run": "cd a && ls"},
        {"never_run": "ls | wc"},
        {"never_run": "echo 'a"},
        {"never_run": "a() { b; }"},
        {"run": "A=1"},
        {"never_run": "npm test", "instead": "npm run test"},
        {"run": "uv run pytest", "before": "pytest"},
    ],
)
def test_a_rule_that_could_never_be_kept_or_broken_is_refused(rule):
    with pytest.raises(InvalidInputError):
        require_starts(rule)


def test_no_line_fails_the_judge_and_a_quoted_one_breaks_nothing():
    pieces = (
        "pip git make npm run sudo eval sh -c -C -m -- - = $a ( ) (( )) { } [[ ]] $( ` \" @' ; | && > <<E E"
    )
    pieces = [*pieces.split(), "if", "for", "case", "function", "find", "-exec", "echo", "tee", "\n", "''"]
    rules = ({"never_run": "pip", "instead": "uv run pip"}, {"never_edit": "**"}, LINT_FIRST)
    chance = random.Random(0)
    for _ in range(500):
        line = " ".join(chance.choices(pieces, k=chance.randint(1, 9)))
        quoted = "echo '{}'".format(line.replace("'", ""))
        for rule in rules:
            verdicts(rule, "edit src/a.py", line)
            assert not verdicts(rule, "edit src/a.py" if "run" in rule else "ls", quoted)
