"""A test run passes only on evidence that tests ran, on the working tree, and that none failed."""

import json
from dataclasses import replace

import pytest

from pmb_lsp.domain.evidence import Check, Run
from pmb_lsp.outcomes.classify import checks_in, classify, turn_result
from pmb_lsp.outcomes.journal import entry_for
from pmb_lsp.outcomes.output import signature
from pmb_lsp.outcomes.runners import own_checks
from pmb_lsp.outcomes.same_run import JUNIT, checks_of, merged
from pmb_lsp.outcomes.scripts import scripts_under
from pmb_lsp.workspace.settings import Settings
from tests.test_outcomes import GREEN, JEST, RED, read

MOCHA = "\n  2 passing (4ms)\n\n"


def runs_of(command, exit_code, output):
    return [
        Run(check, "hook", command, exit_code, output, 1.0) for check in checks_in(command, exit_code, output)
    ]


@pytest.mark.parametrize(
    ("command", "exit_code", "output"),
    [
        ("npm test", 0, "> echo later\nlater\n"),
        ("./test.sh", 0, "All tests passed!\n"),
        ("mvn -q test", 0, ""),
        ("./gradlew :app:test -q", 0, ""),
        ("gradle test | tail -2", 0, "BUILD SUCCESSFUL in 1s\n1 actionable task: 1 executed\n"),
        ("set -o pipefail; mvn test | tail -2", 0, "[INFO] BUILD SUCCESS\n[INFO] Total time: 1 s\n"),
        ("tox -e docs", 0, "  docs: OK (1.1 seconds)\n  congratulations :) (1.2 seconds)\n"),
        ("go test -v ./...", 0, "=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\nok  \tshop\t0.1s\n"),
        ("make test", 0, "Synced 3 files, 0 failed\nUpload: 2 succeeded\n"),
        ("swift test", 0, "\t Executed 0 tests, with 0 failures (0 unexpected) in 0.0 (0.0) seconds\n"),
        ("mix test --only slow", 0, "4 tests, 0 failures, 4 excluded\n"),
        ("dotnet test", 0, "Skipped! - Failed: 0, Passed: 0, Skipped: 2, Total: 2, Duration: 1 ms - A.dll\n"),
        ("frob test", 0, "nothing to do\n"),
        ("docker run --rm shop pytest", 0, GREEN),
        ("./last-build", 0, GREEN),
    ],
)
def test_a_run_that_shows_no_test_of_this_code_is_unknown(command, exit_code, output):
    assert read(command, exit_code, output) == "test unknown"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("npm test | tail -5", f"{JEST}\nschema check failed: 2 tables differ\n"),
        ("npm test | tail", f"> shop@1.0.0 test\n> mocha && ./smoke\n{MOCHA}"),
        ("npm test || true", f"> test\n> mocha\n{MOCHA}\n> posttest\n> tsc && ./smoke\n"),
        ("npm test | tail -5", f"{JEST}Timed out waiting for the web server.\n"),
        ("npm test", f"> test\n> mocha && ./smoke || true\n{MOCHA}"),
        ("make test", f"{GREEN}./smoke\nmake: [Makefile:3: test] Error 1 (ignored)\n"),
        ("dotnet test | tail -1", "Passed!  - Failed: 0, Passed: 4, Total: 4, Duration: 9 ms - B.dll\n"),
        ("npm test | grep Tests", JEST),
        ("npm test --workspaces | tail -3", JEST),
        ("./test.sh | tail -2", GREEN),
        ("npx playwright test | tail -1", "  3 passed (2s)\n"),
        ("mocha | grep -v failing", MOCHA),
        ("bats test | tail -1", "ok 2 taxes\n"),
        ("ls -d */ | xargs -n1 pytest | tail -2", GREEN),
        ("for d in a b; do pytest $d; done > log; tail -2 log", GREEN),
        ("for d in a b; do pytest $d; done", f"ERROR: file or directory not found: a\n{GREEN}"),
    ],
)
def test_a_masked_run_in_which_a_failure_could_hide_is_unknown(command, output):
    assert read(command, 0, output) == "test unknown"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("npm test | tail -5", f"{JEST}Time: 1 s\n errors.js | 100 | 100 |\n"),
        ("npm test | tail -20", f"> test\n> tsc && mocha\n{MOCHA}"),
        ("mocha | grep -E 'passing|failing'", "  2 passing (4ms)\n"),
        ("for d in a b; do pytest $d | tail -1; done", "2 passed in 0.01s\n1 passed in 0.01s\n"),
        ("npx turbo run test", "web:test: Tests:       2 passed, 2 total\n"),
        ("gradle test", "> Task :app:test\n\nBUILD SUCCESSFUL in 1s\n"),
        ("docker run --rm -v .:/app shop pytest", GREEN),
        ("doppler run -c dev -- pytest", GREEN),
        ("make ci", GREEN),
    ],
)
def test_a_run_with_evidence_passes(command, output):
    assert classify(command, 0, output).result == "pass"


@pytest.mark.parametrize(
    ("green", "red"),
    [
        (
            "Passed!  - Failed: 0, Passed: 4, Total: 4, Duration: 9 ms - A.dll (net8.0)",
            "Failed: 1, Passed: 3",
        ),
        ("Executed 3 tests, with 0 failures (0 unexpected) in 0.1 (0.1) seconds", "3 tests, with 1 failure"),
        ("[info] Tests: succeeded 3, failed 0, canceled 0", "[info] Tests: succeeded 2, failed 1"),
        ("Executed 2 out of 2 tests: 2 tests pass.", "Executed 2 out of 2 tests: 1 test passes and 1 fails."),
        ("[  PASSED  ] 3 tests.", "[  PASSED  ] 2 tests.\n[  FAILED  ] 1 test, listed below:"),
        ("  Tests:    3 passed (5 assertions)", "  Tests:    1 failed, 2 passed (5 assertions)"),
        ("All tests passed (3 assertions in 2 test cases)", "test cases: 2 | 1 passed | 1 failed"),
        ("DONE 3 tests in 0.2s", "DONE 3 tests, 1 failure in 0.2s"),
        ("Ran 2 tests containing 3 assertions.\n0 failures, 0 errors.", "2 tests, 0 failures, 1 invalid"),
        ("4/4 tests passed", "3/4 tests passed"),
        ("1 doctest, 2 tests, 0 failures", "3 runs, 3 assertions, 0 failures, 1 errors"),
        ("00:01 +3: All tests passed!", "00:01 +2 -1: Some tests failed."),
    ],
)
def test_an_unfamiliar_runner_is_read_by_its_counts(green, red):
    assert read("frob test", 0, f"{green}\n") == "test pass"
    assert read("frob test | tail", 0, f"{red}\n") == "test fail"


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("frob test", "It went wrong\n", "test fail"),
        ("shellspec", "It went wrong\n", "test fail"),
        ("./go-all", "5 examples, 1 failure\n", "test fail"),
        ("frob test", "bash: frob: command not found\n", "test unknown"),
        ("./go-all", "It went wrong\n", ""),
        ("mkdir test", "mkdir: cannot create directory 'test'\n", ""),
        ("gh run view --log --exit-status", RED, ""),
        ("make fmt && make lint", "make: *** [Makefile:4: lint] Error 1\n", "lint fail"),
    ],
)
def test_an_unfamiliar_runner_that_exits_with_an_error_has_failed(command, output, expected):
    assert read(command, 1, output) == expected


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("git stash && pytest; git stash pop", False),
        ("git -C . stash push -u -m wip && pytest", False),
        ("git checkout main && pytest; git checkout -", False),
        ("git checkout HEAD~1 -- src; pytest; git restore --source HEAD src", False),
        ("git diff > p; git apply -R p; pytest; git apply p", False),
        ("git show HEAD:a.py > a.py; pytest; cp ../a.py .", False),
        ("git worktree add base HEAD && cd base && pytest", False),
        ("git stash && git pull && git stash pop && pytest", True),
        ("hg shelve && pytest; hg unshelve", False),
        ("jj new @- && pytest; jj undo", False),
        ("git stash list; pytest", True),
        ("git checkout main && pytest", True),
        ("git checkout -b fix && pytest && git checkout main", True),
        ("pytest && git stash", True),
    ],
)
@pytest.mark.parametrize("output", [GREEN, None])
def test_a_run_on_other_code_is_no_check(line, counts, output):
    assert bool(checks_in(line, 0, output)) == counts


def test_a_pass_on_stashed_code_clears_no_failure():
    checks = checks_in("pytest", 1, RED) + checks_in("git stash && pytest; git stash pop", 0, GREEN)

    assert turn_result(checks) == "fail"


@pytest.mark.parametrize(
    ("package", "expected"),
    [
        (json.dumps({"scripts": {"test": "tsc && mocha"}}), "pass"),
        (json.dumps({"scripts": {"test": "mocha && node check.js"}}), "unknown"),
        (json.dumps({"scripts": {"test": "mocha unit; mocha e2e"}}), "unknown"),
        ("\ufeff" + json.dumps({"scripts": {"test": "mocha", "posttest": "./smoke"}}), "unknown"),
        ("{torn", "pass"),
    ],
)
def test_package_json_says_whether_a_script_went_on_after_its_summary(tmp_path, package, expected):
    (tmp_path / "web").mkdir()
    (tmp_path / "web" / "package.json").write_text(package, encoding="utf-8")

    assert (
        classify("cd web && npm test | tail -3", 0, MOCHA, scripts=scripts_under(tmp_path)).result == expected
    )


@pytest.mark.parametrize(
    ("line", "exit_code", "expected"),
    [("mvn -q test", 0, "pass"), ("mvn -q test > log", 1, "fail"), ("mvn -q test | tail", 0, "unknown")],
)
def test_a_listed_command_is_judged_by_its_own_exit_code(line, exit_code, expected):
    assert classify(line, exit_code, "", own=own_checks(Settings(checks_test=("mvn",)))).result == expected


@pytest.mark.parametrize(("line", "expected"), [("mvn -q test", "pass"), ("mvn -q test | tail", "unknown")])
def test_a_report_shows_that_a_silent_run_had_tests(line, expected):
    [run] = runs_of(line, 0, "")
    report = replace(run, source=JUNIT, check=Check("test", JUNIT, "", "pass"), exit_code=None)

    assert merged(run, report).check.result == expected


@pytest.mark.parametrize(("line", "expected"), [("./test.sh", "unknown"), ("./test.sh | tail", "fail")])
def test_a_script_that_now_exits_well_in_silence_no_longer_fails(line, expected):
    assert turn_result(checks_of(runs_of("./test.sh", 1, "boom\n") + runs_of(line, 0, ""))) == expected


def cut_as_claude_code_does(output):
    window = output[:30_000]
    return f"{window[:5_000]}\n\n... [{len(window) - 10_000} characters truncated] ...\n\n{window[-5_000:]}"


def test_a_failure_is_read_from_the_start_of_a_long_output():
    lines = (
        f"tests/test_tax.py::test_rate[{n}] {'FAILED' if n == 7 else 'PASSED'}{' ' * 30}\n"
        for n in range(900)
    )
    failing = "".join(lines)
    late = cut_as_claude_code_does("All checks passed!\n" + failing.replace("FAILED", "PASSED"))
    packages = cut_as_claude_code_does("ok  \tshop/tax\t0.1s\n" * 2_000)

    assert read("ruff check . && pytest -v", 1, late) == "lint pass, test fail"
    assert read("go test ./...", 1, packages) == "test fail"
    assert read("go test ./... | cat; false", 1, packages) == "test unknown"
    assert signature(cut_as_claude_code_does(failing)) == "FAILED tests/test_tax.py::test_rate[7]"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("mise run test:ci", "mise run test:ci"),
        ("mise run fmt && mise run lint && mise run test:ci 2>&1", "mise run test:ci"),
        (
            "cd api && DB=a uv run pytest -k 'a or b' t/*.py | tail",
            "cd api && DB=a uv run pytest -k 'a or b' t/*.py",
        ),
        ("npm test -- --ci", "npm test -- --ci"),
    ],
)
def test_the_journal_names_the_command_that_was_run(line, told):
    assert entry_for(["a.py"], runs_of(line, 0, GREEN), "pass").text == f"Edited a.py. `{told}` passed."


def test_an_agents_runs_count_again_once_its_stash_is_popped_or_it_edits(project):
    project.write("package.json", json.dumps({"scripts": {"test": "mocha && ./smoke"}}))
    project.remember("Mind invoice rounding")
    claude = project.hooked()

    claude.prompt("fix invoice rounding")
    claude.tests(passed=False)
    claude.ran("git stash")
    claude.tests(passed=True)
    claude.ran("git stash pop")
    claude.ran("npm test | tail -3", MOCHA)
    claude.ran("git stash")
    claude.edit("notes.txt", "", "Another way")
    claude.tests(passed=True)

    assert project.query("SELECT result FROM outcomes ORDER BY id") == [("fail",), ("unknown",), ("pass",)]


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest 2>&1 | tail -3", f"{GREEN}Fatal Python error: Segmentation fault\n"),
        ("pytest || true", f"{GREEN}bash: line 1:  42 Aborted                 (core dumped) pytest\n"),
        ("jest 2>&1 | tail", f"{JEST}Error: Jest: Got error running globalTeardown - stop.js\n"),
        ("ava | tail -4", "\n  2 tests passed\n  1 unhandled rejection\n"),
        ("mix test | tail -3", "==> web\n..\n2 tests, 0 failures\n"),
        ("make -k test 2>&1 | tail -2", f"{GREEN}make: Target 'test' not remade because of errors.\n"),
        ("pytest | sed 's/[0-9]* failed, //'", GREEN),
        (
            "mvn test --fail-never | tail -2",
            "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n",
        ),
    ],
)
def test_a_summary_of_success_that_is_not_the_whole_story_is_no_pass(command, output):
    assert classify(command, 0, output).result != "pass"


def test_a_crash_that_a_passing_test_provoked_is_still_a_pass():
    assert read("pytest -s | tail", 0, f"Segmentation fault (core dumped)\n{GREEN}") == "test pass"


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("cp old/a.py a.py && pytest; mv /tmp/a.py ./a.py", False),
        ("sed -i 's/>/</' a.py; pytest; git checkout a.py", False),
        ("sed -i 's/>/</' a.py; pytest; sed -i 's/</>/' a.py", False),
        ("patch -p1 -R < fix.diff && pytest; patch -p1 < fix.diff", False),
        ("sed -i 's/>/</' a.py && pytest && cp a.py b.py", True),
        ("cp .env.test .env && pytest; cp .env.dev .env", True),
    ],
)
def test_a_run_between_a_change_to_a_file_and_its_undoing_is_no_check(line, counts):
    assert bool(checks_in(line, 0, GREEN)) == counts


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "expected"),
    [
        ("frob run :test", 1, "It went wrong\n", "test fail"),
        ("frob go", 1, "Spec Files:\t 1 passed, 1 failed, 2 total\n", "test fail"),
        ("frob", 1, "  2  Passes (66.7%)\n  1  Failures (33.3%)\n", "test fail"),
        ("frob sync", 1, "Synced 3 files, 1 failed\n", ""),
        ("frob test", 0, "probes: 1 passed, 1 failed as planned\n\n2 tests, 0 failures\n", "test pass"),
        ("frob -M:test", 0, "3 tests, 0 failures\n", "test pass"),
        ("frob tests/", 0, "2 tests, 2 passed, 0 failed\n", "test pass"),
        ("frob -e 'pkg::test()'", 0, "[ FAIL 0 | WARN 0 | SKIP 0 | PASS 12 ]\n", "test pass"),
        ("frob latest", 0, GREEN, "test unknown"),
        ("frob test", 0, "2 passed, no failures\n", "test pass"),
        ("frob test", 0, "Build Summary: 3/3 steps succeeded; 4/4 tests passed\n", "test pass"),
        ("frob test", 0, "Build Summary: 3/3 steps succeeded\n", "test unknown"),
    ],
)
def test_an_unfamiliar_runner_is_known_by_its_goal_or_its_counts(command, exit_code, output, expected):
    assert read(command, exit_code, output) == expected
