"""What is run, and how it goes by construction. Nothing here depends on the classifier."""
# ruff: noqa: E501  (one scenario a row)

from collections.abc import Iterator

from bench.runs import families
from bench.runs import projects as make
from bench.runs.scenario import Scenario


def _python() -> Iterator[Scenario]:
    pytest = ["pytest", "python -m pytest -q", "$BIN/python3.11 -m pytest tests/test_shop.py -xvs"]
    pytest += ["uv run --no-project pytest -rA --tb=short", "coverage run -m pytest tests -v"]
    good, bad = make.pytest("pass"), make.pytest("assert 19 == 20")
    red = ("1 failed", "FAILED", "= FAILURES =")
    noisy = make.pytest(
        "import logging; logging.error('retry failed', exc_info=OSError('down')); print('FAILED')"
    )
    inner = make.pytest("pytest.main(['-q', '-p', 'no:cacheprovider', 'inner.py'])") | {
        "inner.py": "def test_inner():\n    assert 0\n"
    }
    for case, files, commands, result, proofs in [
        ("passing", good, pytest, "pass", ("2 passed",)),
        ("some skipped", make.pytest("pytest.skip()"), pytest, "pass", ("1 passed",)),
        ("noisy", noisy, ["pytest -s", "pytest -rA"], "pass", ("2 passed",)),
        ("a run within a run", inner, ["pytest -rA", "pytest -s"], "pass", ("2 passed",)),
        ("failing", bad, pytest, "fail", red),
        ("raising", make.pytest("{}['rate']"), pytest, "fail", red),
        ("collection error", make.pytest("pass", "import absent"), pytest, "fail", ("1 error", "ERROR ")),
        ("low coverage", make.pytest("if not time:\n        print()"), ["pytest --cov=tests --cov-fail-under=99"], "fail", ("FAIL Required", "Coverage failure")),
        ("no tests", good, ["pytest -k absent", "pytest tests/absent.py", "pytest -q --bad-flag"], "unknown", ()),
        ("all skipped", make.pytest("", "pytestmark = pytest.mark.skip") | {"tests/test_shop.py": "import pytest\ndef test_a():\n    pytest.skip()\n"}, pytest, "unknown", ()),
        ("broken conftest", good | {"conftest.py": "import absent\n"}, pytest, "unknown", ()),
        ("missing", good, ["python -S -m pytest", ".venv/bin/pytest -q"], "unknown", ()),
        ("hanging", make.pytest("open('begun', 'w'); time.sleep(600)"), [*pytest[:3], "make test"], "unknown", ()),
    ]:  # fmt: skip
        yield Scenario("pytest", case, files, commands, "test", result, proofs)
    for tool, command, green, failed in [
        ("tox", "tox -e py", "congratulations", "evaluation failed"),
        ("nox", "nox -s tests", "was successful", "tests failed"),
        ("make", "make test", "2 passed", "***"),
        ("just", "just test", "2 passed", "failed on line"),
    ]:
        yield Scenario(tool, "passing", good, [command], "test", "pass", (green,), tool != "tox")
        yield Scenario(tool, "failing", bad, [command], "test", "fail", (*red, failed))
    yield Scenario("make", "no such target", good, ["make check", "make tests"], "test", "unknown")
    for tool, project, commands in [
        ("unittest", make.unittest, ["python -m unittest", "python3 -m unittest -v tests.test_shop"]),
        ("Django", make.django, ["python manage.py test", "python tests/runtests.py tests -v 2"]),
    ]:
        green, red = (("Ran 2 tests", "OK"), "OK\nDestroying"), ("FAILED (", "FAIL: ", "ERROR: ", "... FAIL")
        for case, files, result, proofs in [
            ("passing", project("pass"), "pass", green),
            ("some skipped", project("self.skipTest('later')"), "pass", green[:1]),
            ("failing", project("self.assertEqual(19, 20)"), "fail", red),
            ("collection error", project("pass", "import absent"), "fail", red),
            ("all skipped", project("pass", "@unittest.skip('later')"), "unknown", ()),
            ("no tests", project("pass") | {"tests/test_shop.py": ""}, "unknown", ()),
            ("hanging", project("open('begun', 'w'); time.sleep(600)"), "unknown", ()),
        ]:
            yield Scenario(tool, case, files, commands, "test", result, proofs)
    for tool, commands, source, green, red in [
        ("ruff", ["ruff check .", "python -m ruff check shop.py"], "import os\n", "All checks passed", ("Found 1 error", "F401")),
        ("mypy", ["mypy .", "python -m mypy --strict shop.py"], "n: int = ''\n", "Success", ("Found 1 error", "error:")),
    ]:  # fmt: skip
        yield Scenario(tool, "passing", {"shop.py": "n = 1\n"}, commands, "lint", "pass", (green,))
        yield Scenario(tool, "failing", {"shop.py": source}, commands, "lint", "fail", red)
        yield Scenario(tool, "no files", {"notes.txt": ""}, commands[:1], "lint", "unknown")


def _javascript() -> Iterator[Scenario]:
    throw, hang = "throw new Error('rate is missing')", "(await import('fs')).writeFileSync('begun', '');"
    for tool, runner, green, red in [
        ("jest", "jest", ("Suites: 2 passed", "Tests:       2 passed"), ("1 failed", "FAIL ")),
        ("vitest", "vitest run --globals", ("Files  2 passed", "Tests  2 passed"), ("1 failed", "FAIL ")),
        ("node", "node --test", ("pass 2", "fail 0"), ("fail 1", "not ok", "✖")),
    ]:
        commands = [runner if tool == "node" else f"npx {runner}", "npm test"]
        begun = hang if tool == "vitest" else "require('fs').writeFileSync('begun', '');"
        empty = make.javascript(runner, "")
        for case, files, result, proofs in [
            ("passing", make.javascript(runner, ""), "pass", (green,)),
            ("failing", make.javascript(runner, throw), "fail", red),
            ("collection error", make.javascript(runner, "", "require('absent');"), "fail", red),
            ("no tests", {"package.json": empty["package.json"]}, "unknown", ()),
            ("hanging", make.javascript(runner, f"{begun} for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)"), "unknown", ()),
        ]:  # fmt: skip
            yield Scenario(tool, case, files, commands, "test", result, proofs)
    yield Scenario(
        "npm", "no such script", make.typescript(""), ["npm test", "npm run test:unit"], "test", "unknown"
    )
    for tool, kind, commands, wrong, red in [
        ("tsc", "build", ["npx tsc --noEmit", "npm run build"], "let n: number = '';", ("error TS",)),
        ("eslint", "lint", ["npx eslint .", "npm run lint"], "debugger;", ("1 error", "no-debugger")),
    ]:
        yield Scenario(tool, "passing", make.typescript("let n = 1;"), commands, kind, "pass")
        yield Scenario(tool, "failing", make.typescript(wrong), commands, kind, "fail", red)
    yield Scenario(
        "eslint", "warning", make.typescript("var n;"), ["eslint ."], "lint", "pass", ("(0 errors",)
    )


def _compiled() -> Iterator[Scenario]:
    rust_hang = 'std::fs::write("begun", "").unwrap(); loop { std::thread::park() }'
    go_hang = make.go('os.Create("../begun"); time.Sleep(time.Hour)', 'import ("os"; "time")')
    cargo, nextest, go = (
        ["cargo test", "cargo test --no-fail-fast"],
        ["cargo nextest run"],
        ["go test ./...", "go test -v -count=1 ./..."],
    )
    uncompiled, crash, abort = ("could not compile", "error[E"), 'panic!("no rate")', "std::process::abort()"
    java_red, java_bad = make.java('throw new IllegalStateException("no rate");'), make.java("absent();")
    maven, gradle = ("BUILD FAILURE", "[ERROR]", "FAILURE!", "ERROR!"), ("FAILED", "FAILURE:", "error:")
    for row in [
        ("cargo", "passing", make.rust(""), cargo, "test", "pass", ("ok. 1 passed",), True),
        ("cargo", "failing", make.rust(crash), cargo, "test", "fail", ("FAILED", "test failed", "target failed")),
        ("cargo", "crashing", make.rust(abort), cargo, "test", "fail", ("test failed", "target failed", "SIGABRT")),
        ("cargo", "compile error", make.rust("absent()"), cargo, "test", "fail", uncompiled),
        ("cargo", "no tests", make.rust(""), ["cargo test absent"], "test", "unknown"),
        ("cargo", "hanging", make.rust(rust_hang), cargo + nextest, "test", "unknown"),
        ("cargo", "nextest passing", make.rust(""), nextest, "test", "pass", ("2 passed",)),
        ("cargo", "nextest failing", make.rust(crash), nextest, "test", "fail", ("FAIL", "1 failed", "run failed")),
        ("cargo", "building", make.rust(""), ["cargo build", "cargo check"], "build", "pass", ("Finished",)),
        ("cargo", "not building", make.rust("absent()"), ["cargo build"], "build", "fail", uncompiled),
        ("cargo", "clippy passing", make.rust(""), ["cargo clippy"], "lint", "pass", ("Finished",)),
        ("cargo", "clippy failing", make.rust("let n = 1;"), ["cargo clippy -- -D warnings"], "lint", "fail", ("error: ",)),
        ("go", "passing", make.go(""), go, "test", "pass", ("ok  \t",), True),
        ("go", "failing", make.go('panic("no rate")'), go, "test", "fail", ("FAIL",)),
        ("go", "compile error", make.go("absent()"), go, "test", "fail", ("FAIL", "undefined")),
        ("go", "no tests", make.go(""), ["go test ./... -run Absent"], "test", "unknown"),
        ("go", "hanging", go_hang, go, "test", "unknown"),
        ("go", "building", make.go(""), ["go build ./..."], "build", "pass"),
        ("go", "not building", make.go("absent()"), ["go build ./..."], "build", "fail", ("undefined",)),
        ("go", "vet passing", make.go(""), ["go vet ./..."], "lint", "pass"),
        ("go", "vet failing", make.go("n := 1; n = n"), ["go vet ./..."], "lint", "fail", ("self-assignment",)),
        ("make", "building", make.c(""), ["make", "make -j2 all"], "build", "pass"),
        ("make", "not building", make.c("absent;"), ["make", "make -j2 all"], "build", "fail", ("***", "error:")),
        ("make", "deploying", make.c(""), ["make deploy"], "deploy", "pass"),
        ("make", "not deploying", make.c("absent;"), ["make deploy"], "deploy", "fail", ("***", "error:")),
        ("Maven", "passing", make.java(""), ["mvn test", "mvn -B verify"], "test", "pass", (("Tests run: 1", "BUILD SUCCESS"),)),
        ("Maven", "failing", java_red, ["mvn test", "mvn -q test"], "test", "fail", maven),
        ("Maven", "no tests", make.java("") | {"src/test/java/TaxTest.java": ""}, ["mvn test"], "test", "unknown"),
        ("Maven", "building", make.java(""), ["mvn package -DskipTests", "mvn compile"], "build", "pass", ("BUILD SUCCESS",)),
        ("Maven", "not building", java_bad, ["mvn compile"], "build", "fail", maven),
        ("Gradle", "passing", make.java(""), ["gradle test"], "test", "pass", ("BUILD SUCCESSFUL",)),
        ("Gradle", "failing", java_red, ["gradle test"], "test", "fail", gradle),
        ("Gradle", "building", make.java(""), ["gradle build -x test"], "build", "pass", ("BUILD SUCCESSFUL",)),
        ("Gradle", "not building", java_bad, ["gradle assemble"], "build", "fail", gradle),
        ("OpenTofu", "deploying", {"main.tf": 'resource "terraform_data" "a" {}\n'}, ["tofu apply -auto-approve"], "deploy", "pass", ("Apply complete",)),
        ("OpenTofu", "not deploying", {"main.tf": 'output "a" { value = var.b }\n'}, ["tofu apply -auto-approve"], "deploy", "fail", ("Error:",)),
    ]:  # fmt: skip
        yield Scenario(*row)


def _no_runs() -> Iterator[Scenario]:
    files = make.pytest("pass") | make.rust("") | {"test.log": "==== 5 passed in 0.10s ====\n"}
    for commands in [
        ["pytest --version", "python -m pytest --help", "pytest --collect-only -q", "tox --version"],
        ["grep -rn pytest tests", "cat test.log", "echo 5 passed in 0.10s", "tail -3 test.log"],
        ["which pytest", "pip show pytest", "ls tests/test_shop.py", "cat tests/test_shop.py"],
        ["make -n test", "cargo --version", "go version", "tsc -v", "ruff --version", "test -f pytest.ini"],
    ]:
        yield Scenario("no run", commands[0], files, commands, None, "unknown")


SCENARIOS = [*_python(), *_javascript(), *_compiled(), *_no_runs(), *families.SCENARIOS]
