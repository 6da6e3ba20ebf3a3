"""Reading a finished command. Real runs are in tests/runs/; these are the cases that they lack."""

import json
import random
from collections import Counter
from dataclasses import replace

import pytest

from bench.outcomes import answered
from pmb_lsp.outcomes.classify import checks_in, classify, turn_result
from pmb_lsp.outcomes.output import signature
from pmb_lsp.outcomes.runners import own_checks
from pmb_lsp.outcomes.shell import steps
from pmb_lsp.workspace.checkout import Checkout
from pmb_lsp.workspace.settings import Settings

GREEN = "..\n2 passed in 0.01s\n"
RED = "F.\n1 failed, 1 passed in 0.03s\n"
OK = "Ran 3 tests in 0.001s\n\nOK\n"
JEST = "Test Suites: 1 passed, 1 total\nTests:       2 passed, 2 total\n"
JEST_RED = "Test Suites: 1 failed, 1 total\nTests:       2 failed, 2 total\n"


def read(*run, **options):
    return ", ".join(f"{check.kind} {check.result}" for check in checks_in(*run, **options))


@pytest.mark.parametrize("part", ["tuning", "held-out"])
def test_captured_runs_are_read_rightly_and_none_passes_falsely(part):
    runs = list(answered(part))
    right = Counter((kind, result) == (run["kind"], run["result"]) for run, kind, result in runs)

    assert [run["command"] for run, _, result in runs if result == "pass" != run["truth"]] == []
    assert right[True] >= max(200, 0.99 * len(runs))
    passes = [result for run, _, result in runs if run["result"] == "pass"]
    assert passes.count("unknown") < 0.03 * len(passes)


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "expected"),
    [
        # Wrappers
        ("CI=1 timeout -k 5 60 uv run -p 3 /bin/python3.11 -W error -m pytest", 0, GREEN, "test pass"),
        (r"& C:\shop\.venv\Scripts\python.exe -m pytest", 0, GREEN.replace("\n", "\r\n"), "test pass"),
        ("docker compose exec -T web python manage.py test", 0, OK, "test pass"),
        (". .venv/bin/activate && \\\n  coverage run -m unittest # it's slow", 0, OK, "test pass"),
        ("for t in a b; do pytest $t.py; done | tail", 0, RED + GREEN, "test fail"),
        ("if pytest; then echo fine; fi", 0, RED, "test fail"),
        ("pnpm --filter web run test:unit", 0, JEST, "test pass"),
        ("yarn jest", 0, JEST, "test pass"),
        ("./scripts/deploy.sh prod", 1, "denied\n", "deploy fail"),
        ("kubectl -n shop apply -f k8s/", 0, "service/shop configured\n", "deploy pass"),
        ("python tests/test_shop.py", 0, OK, "test pass"),
        ("python bin/test core | tail", 0, "= tests finished: 9 passed, 1 failed, in 1 =\n", "test fail"),
        # Summaries
        ("pytest", 0, "=== 2 passed, 1 warnings in 0.12 seconds ===\n", "test pass"),
        ("pytest | tail", 0, "== 2 passed, 1 error in 61.00s (0:01:01) ==\n", "test fail"),
        ("pytest | grep -n passed", 0, "41:== 2 passed in 0.12s ==\n", "test pass"),
        ("pytest -qq", 0, "..  [100%]\n", "test pass"),
        ("pytest -qq", 1, "F.  [100%]\n", "test fail"),
        ("pytest -s", 0, f"ERROR views.py boom\n{GREEN}", "test pass"),
        ("pytest; git diff --exit-code", 1, GREEN, "test pass"),
        ("python -m unittest && echo OK", 0, f"{OK}OK\n", "test pass"),
        ("go test ./...", 0, "ok      app     0.1s\n", "test pass"),
        ("make test", 0, RED, "test fail"),
        ("timeout 9 jest", 124, JEST_RED, "test fail"),
        ("npx tsc > log; echo $?", 0, "0\n", "build pass"),
        ("tsc | head; echo ${PIPESTATUS[0]}", 0, "2\n", "build fail"),
        # What could be taken for a pass
        ("pytest", 1, GREEN, "test unknown"),
        ("pytest", 0, "", "test unknown"),
        ("pytest", -1, GREEN, "test unknown"),
        ("pytest | grep -o '[0-9]* passed.*'", 0, "1 passed in 0.03s\n", "test unknown"),
        ("pytest | head -3", 0, f"==== FAILURES ====\n{GREEN}", "test fail"),
        ("pytest -s | tail", 0, f"{GREEN}== test session starts ==\n", "test unknown"),
        ("pytest > new.log; cat old.log", 0, GREEN, "test unknown"),
        ("pytest > log; python show.py", 0, GREEN, "test unknown"),
        ("cat old.log; pytest | head -0", 0, GREEN, "test unknown"),
        ("jest 2>&1 | grep Tests:", 0, "Tests:       2 passed, 2 total\n", "test unknown"),
        ("go test ./... | head -1", 0, "ok  \tapp\t0.1s\n", "test unknown"),
        ("timeout 9 go test ./... | tail", 0, "ok  \tapp\t0.1s\n", "test unknown"),
        ("make test | head -3", 0, f"pytest\n{GREEN}", "test unknown"),
        ("make test", 0, "make: 'test' is up to date.\n", "test unknown"),
        ("npm test", 0, "Command running in background with ID: 7\n", "test unknown"),
        ("tsc | tail; echo $?", 0, "0\n", "build unknown"),
        ("test -d dist || npm run build", 0, "", "build unknown"),
        ("(tsc | tail); echo ${PIPESTATUS[0]}", 0, "0\n", "build unknown"),
        ("test -f tsconfig.json || exit 0; tsc", 0, "", "build unknown"),
        ("! tsc", 0, "", "build unknown"),
        ("npm run build &", 0, "", "build unknown"),
        # What could be taken for a failure
        ("cd nowhere && npm test", 1, "sh: 1: cd: can't cd to nowhere\n", "test unknown"),
        ("npm ci && npm test", 1, "npm error network\n", "test unknown"),
        ("python tests/runtests.py", 1, "ImportError: no django\n", "test unknown"),
        # Several checks
        ("ruff check . && pytest", 0, f"All checks passed!\n{GREEN}", "lint pass, test pass"),
        ("ruff check . && pytest", 1, "Found 2 errors.\n", "lint fail"),
        ("tsc && jest", 1, JEST_RED, "build pass, test fail"),
        ("npm run lint && npm test", 1, JEST_RED, "lint pass, test fail"),
        ("git stash; pytest; git stash pop; pytest", 0, RED + GREEN, "test pass"),
        ("pytest a.py | tail; pytest b.py | tail", 0, GREEN, "test unknown, test unknown"),
        ("pytest | tail; npm test | tail", 0, GREEN, "test pass, test unknown"),
    ],
)  # fmt: skip
def test_a_finished_command_is_read(command, exit_code, output, expected):
    assert read(command, exit_code, output) == expected


@pytest.mark.parametrize(
    "command",
    [
        *("ruff check --exit-zero", "cargo test --no-run", "npm run test:watch", "make clean"),
        *("echo 'a && pytest'", "cat <<EOF\npytest\nEOF", "git commit -m 'npm test'", "pytest 'unclosed"),
        *("make -ki test", "make -sn test", "ruff check -e .", "ruff check --add-noqa", "ctest --show-only"),
        *("pip install pytest", "npm install test", "python -c 'import pytest'", "command -v pytest"),
        *("kubectl apply --dry-run=client -f a.yml", "python test_data.py", "gradle help --task test", ""),
    ],
)  # fmt: skip
def test_what_runs_no_check_is_none(command):
    assert classify(command, 0, GREEN) is None


@pytest.mark.parametrize(
    ("command", "exit_code", "expected"),
    [
        ("pytest -k tax", 0, "test pass"),
        ("pytest", 1, "test fail"),
        ("pytest", 5, "test unknown"),
        ("cargo test", 101, "test fail"),
        ("cargo test tax", 0, "test unknown"),
        ("ctest -R tax", 0, "test unknown"),
        ("jest --passWithNoTests", 0, "test unknown"),
        ("npm run lint --if-present", 0, "lint unknown"),
        ("jest --changedSince=main", 0, "test unknown"),
        ("pytest | tail", 0, "test unknown"),
        ("cd api && pytest", 1, "test unknown"),
        ("npm test", 130, "test unknown"),
        ("python test_shop.py", 0, ""),
    ],
)
def test_without_output_only_the_runners_own_exit_code_decides(command, exit_code, expected):
    assert read(command, exit_code, None) == expected


def test_a_run_that_did_not_finish_is_unknown():
    assert read("pytest", 0, GREEN, finished=False) == "test unknown"


def test_a_run_has_one_identity_from_outside_and_inside_pmb_lsp_run(tmp_path):
    def inside(cwd):
        return lambda path: Checkout(tmp_path, tmp_path).relative(cwd / path)

    line = "cd api && DEBUG=1 pmb-lsp run -- pytest -q -k 'a or b' tests 2>&1 | tail"

    [outer] = checks_in(line, 0, GREEN, inside=inside(tmp_path))

    assert [outer] == checks_in("pytest -q -k 'a or b' tests", 0, GREEN, inside=inside(tmp_path / "api"))
    assert checks_in("(cd .. && pytest); cd $X && pytest", 0, GREEN, inside=inside(tmp_path)) == []


def test_a_users_own_commands_are_checks():
    own = own_checks(Settings(checks_test=("./ci/verify",), checks_deploy=("ship *-prod",)))

    assert read("cd . && timeout 60 bash ci/verify --fast", 0, "fine\n", own=own) == "test pass"
    assert read("ci/verify | tail", 0, RED, own=own) == "test fail"
    assert read("/usr/bin/ship eu-prod", 3, "", own=own) == "deploy fail"
    assert read("ship eu-staging; ci/verify-all; cat ci/verify", 0, "", own=own) == ""


@pytest.mark.parametrize(
    ("red", "green", "cleared"),
    [
        ("pytest -x --tb short", "python -m pytest -q -n 2", True),
        ("pytest tests/a.py::test_b[1]", "pytest ./tests/a.py", True),
        ("pytest tests/a.py -k tax", "cd tests && pytest", True),
        ("cd api && pytest", "pytest", True),
        ("go test ./tax -run Rate", "go test ./...", True),
        ("python manage.py test shop.Tax.test_a", "python manage.py test shop -v 2", True),
        ("npm test -- tax.test.js", "npm run test", True),
        ("mvn test -Dtest=Tax", "./mvnw clean test", True),
        ("ctest -R tax", "ctest", True),
        ("pytest -rfE", "pytest", True),
        ("cargo test --test tax", "cargo test", True),
        ("node --test tax.test.js", "node --test", True),
        ("cargo test", "cargo test --test tax", False),
        ("go test -race ./...", "go test ./...", False),
        ("tsc -b", "tsc", False),
        ("PYTHONWARNINGS=error pytest", "pytest", False),
        ("pnpm -r test", "pnpm test", False),
        ("pytest", "pytest tests/a.py", False),
        ("pytest", "pytest --lf", False),
        ("pytest", "cd api && pytest", False),
        ("pytest", "PYTEST_ADDOPTS=-kfast pytest", False),
        ("pytest tests/ab.py", "pytest tests/a", False),
        ("pytest --run-slow", "pytest", False),
        ("go test ./...", "go test", False),
        ("cd web && npm test", "npm test", False),
        ("npm run test:e2e", "npm test", False),
        ("make test lint", "make test", False),
        ("mypy .", "pytest", False),
        ("pytest", "make test", False),
    ],
)
def test_a_pass_clears_a_failure_only_if_it_ran_as_much(red, green, cleared):
    checks = [
        replace(classify(red, 1, None), result="fail"),
        replace(classify(green, 0, None), result="pass"),
    ]

    assert turn_result(checks) == ("pass" if cleared else "fail")


@pytest.mark.parametrize(
    ("echoed", "expected"), [("pytest -q", "pass"), ("pytest b.py", "fail"), ("cd api && pytest", "fail")]
)
def test_a_script_clears_the_failure_of_the_runner_that_it_says_it_ran(echoed, expected):
    checks = checks_in("pytest a.py", 1, RED) + checks_in("make test", 0, f"{echoed}\n{GREEN}")

    assert turn_result(checks) == expected


@pytest.mark.parametrize(
    ("exit_codes", "expected"),
    [([], "unknown"), ([0, 1], "fail"), ([4, 0], "pass"), ([1, 130], "fail"), ([0, 130], "unknown")],
)
def test_the_last_run_of_a_check_decides_a_turn(exit_codes, expected):
    assert turn_result(classify("pytest", code, None) for code in exit_codes) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("E   KeyError: 'rate'\nE   OSError: later", "KeyError: 'rate'"),
        ("OSError: 0x7f3a held /tmp/x1/a.db for 2.5s", "OSError: <address> held <tmp> for <time>"),
        ("src/a.ts(3,7): error TS2304: Cannot find name 'tax'.", "error TS2304: Cannot find name 'tax'."),
        ("ValueError: bad key ghp_abcdefgh12345678", "ValueError: bad key [REDACTED:github-token]"),
        ("E       assert 19 == 20", None),
        ("AssertionError: False is not true", None),
        ('error: script "lint" exited with code 1', None),
        (GREEN, None),
    ],
)  # fmt: skip
def test_an_error_has_a_signature_unless_any_would_fit(output, expected):
    assert signature(output) == expected


@pytest.mark.timeout(120)
def test_huge_and_binary_text_ends_and_never_passes():
    noise = random.Random(1).randbytes(200_000).decode("latin-1")
    for piece in (noise, "a.py::", "1 a, ", "=", " ", "\x1b]", "(", "$(", "'", "a.", "/a", "\n", "pytest;"):
        junk = piece * (200_000 // len(piece))

        assert classify("make test | tail", 0, junk).result == "unknown"
        assert "pass" not in read(f"make test | tail {junk}", 1, "")
        signature(junk)


def test_classify_answers_each_line_in_order_and_stores_nothing(project, machine):
    def line(command, exit_code=0, output=""):
        return json.dumps({"command": command, "exit_code": exit_code, "output": output})

    lines = [line("pytest | tail", 0, RED), "{torn", "", line("tsc", "0"), line("ls"), line("cd ~/x && tsc")]

    for encoding in ("utf-8-sig", "utf-16"):
        finished = project.run("classify", input="\r\n".join(lines).encode(encoding), text=False)

        answers = [json.loads(each) for each in finished.stdout.splitlines()]
        assert [(each["kind"], each["result"], "error" in each) for each in answers] == [
            ("test", "fail", False),
            *[(None, "unknown", is_bad) for is_bad in (True, False, True, False)],
            ("build", "pass", False),
        ]
        assert (finished.returncode, b"line 4: `exit_code` must be" in finished.stderr) == (1, True)
    assert not (machine.home / "stores").exists()


def test_a_script_that_may_be_absent_passes_only_by_its_summary():
    assert classify("npm test --if-present", 0, "").result == "unknown"
    assert classify("npm test --if-present", 0, "Tests:       2 passed, 2 total").result == "pass"


@pytest.mark.parametrize(
    ("line", "programs"),
    [
        ("""git commit -m "$(cat <<'EOF'\nDon't say "a; pytest" (yet\nEOF\n)" && git push""", "git git"),
        ('n=$(sed -n "$((at+1))p" "$(echo ")")" | wc -l); pytest', "pytest"),
        ("echo $((1<<2))\npytest", "echo pytest"),
        ("FILES=(a b) pytest", "pytest"),
        ("for pytest in a b; do echo $pytest; done", "echo"),
        ("case $1 in\n  pytest|tox) make test;;\n  *) echo in;;\nesac; ls", "make echo ls"),
        ("make test 2>&1 | grep FAIL | tail\nruff check 2>&1", "make grep tail ruff"),
        ("python - <<EOF 2>&1 | tail\npytest\nEOF", "python tail"),
        ('pytest "$(ls', ""),
    ],
)
def test_the_commands_of_a_line_are_found_and_none_is_invented(line, programs):
    assert [step.program.words[0] for step in steps(line)] == programs.split()
