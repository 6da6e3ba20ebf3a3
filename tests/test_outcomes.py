import pytest

from pmb_lsp.outcomes.classify import classify, turn_result

GREEN = "..\n2 passed in 0.01s\n"
RED = "F.\n1 failed, 1 passed in 0.03s\n"


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "expected"),
    [
        ("pytest", 0, GREEN, "test pass"),
        ("pytest", 1, RED, "test fail"),
        ("pytest -qq", 0, "..  [100%]\n", "test pass"),
        ("pytest -qq", 1, "F.  [100%]\nFAILED test_a.py::test_a - assert 0\n", "test fail"),
        ("CI=1 timeout 60 uv run /opt/venv/bin/python3.11 -m pytest -q", 0, GREEN, "test pass"),
        ("pytest", 0, "\x1b[32m===== \x1b[1m2 passed\x1b[0m in 0.01s =====\r\n", "test pass"),
        ("cd api && pytest 2>&1 | tail -3", 0, RED, "test fail"),
        ("sh -c 'pytest || true'", 0, RED, "test fail"),
        ("pytest | tail -3", 0, GREEN, "test pass"),
        ("pytest | head -1", 0, "..\n", "test unknown"),
        ("pytest -q | head", 0, "...F [ 72%]\n.... [100%]\n==== FAILURES ====\n", "test fail"),
        ("pytest -q | head -2", 0, "...F [ 72%]\n.... [100%]\n", "test unknown"),
        ("pytest --cov | tail", 0, f"FAIL Required test coverage of 90% not reached\n{GREEN}", "test fail"),
        ("pytest -s", 0, f"ERROR views.py boom\n{GREEN}", "test pass"),
        ("go test ./... | head -1", 0, "ok  \tapp\t0.1s\n", "test unknown"),
        ("uv run --extra dev pytest", 0, GREEN, "test pass"),
        ("make test", 0, RED, "test fail"),
        ("python -m unittest", 0, "Ran 2 tests in 0.000s\n\nOK (skipped=2)\n", "test unknown"),
        ("ruff check --exit-zero", 0, "", None),
        ("tsc -v", 0, "Version 5\n", None),
        ("cd ~/other && pytest", 0, GREEN, None),
        ("pytest > log &", 0, "", "test unknown"),
        ("pytest", 5, "no tests ran in 0.01s\n", "test unknown"),
        ("pytest", 0, "ss  [100%]\n2 skipped in 0.01s\n", "test unknown"),
        ("pytest", 2, "!!! KeyboardInterrupt !!!\n1 passed in 9.00s\n", "test unknown"),
        ("pytest", 127, "", "test unknown"),
        ("python -m pytest", 1, "No module named pytest\n", "test unknown"),
        ("python -m unittest", 0, "Ran 3 tests in 0.001s\n\nOK\n", "test pass"),
        ("python -m unittest", 0, "Ran 0 tests in 0.000s\n\nOK\n", "test unknown"),
        ("cargo test", 101, "test result: ok. 2 passed\ntest result: FAILED. 0 passed\n", "test fail"),
        ("go test ./...", 0, "?   \tapp\t[no test files]\n", "test unknown"),
        ("npm test", 0, "", "test pass"),
        ("npm test; echo done", 0, "done\n", "test unknown"),
        ("cd nowhere && npm test", 1, "", "test unknown"),
        ("make test -n", 0, "pytest\n", None),
        ("npx tsc --noEmit", 2, "", "build fail"),
        ("ruff check .", 1, "", "lint fail"),
        ("pytest | tail; ruff check .", 0, RED, "test fail"),
        ("pytest --version", 0, "pytest 9.0\n", None),
        ("pytest --collect-only", 0, GREEN, None),
        ("grep pytest log", 0, GREEN, None),
        ("echo 'a && pytest'", 0, GREEN, None),
        ("pmb-lsp run -- pytest", 0, GREEN, None),
        ("pytest 'unclosed", 0, GREEN, None),
    ],
)
def test_a_finished_command_is_read(command, exit_code, output, expected):
    check = classify(command, exit_code, output)

    assert (check and f"{check.kind} {check.result}") == expected


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([], "unknown"),
        ([("pytest", 1), ("pytest -q", 0)], "pass"),
        ([("pytest", 0), ("pytest", 1)], "fail"),
        ([("pytest tests/a.py", 1), ("pytest", 0)], "pass"),
        ([("pytest", 1), ("pytest tests/a.py", 0)], "fail"),
        ([("pytest", 1), ("pytest --lf", 0)], "fail"),
        ([("pytest", 1), ("cd api && pytest", 0)], "fail"),
        ([("pytest", 1), ("PYTEST_ADDOPTS=-kfast pytest", 0)], "fail"),
        ([("pytest", 4), ("mypy .", 0)], "unknown"),
        ([("pytest", 4), ("pytest", 0)], "pass"),
        ([("go build ./...", 1), ("go build", 0)], "fail"),
        ([("mypy .", 1), ("pytest", 0)], "fail"),
        ([("pytest", 1), ("pytest", 130)], "fail"),
        ([("pytest", 0), ("pytest", 130)], "unknown"),
    ],
)
def test_the_last_run_of_each_check_decides_a_turn(runs, expected):
    checks = [classify(command, code, {0: GREEN, 1: RED}.get(code, "")) for command, code in runs]

    assert turn_result(checks) == expected
