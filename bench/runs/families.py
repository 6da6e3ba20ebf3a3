"""Runners that are read by their counts, task runners, and scripts that chain several tools."""
# ruff: noqa: E501  (one scenario a row)

import json
from collections.abc import Iterator

from bench.runs import projects as make
from bench.runs.projects import Files
from bench.runs.scenario import Proofs, Scenario

_THROW = "throw new Error('rate is missing')"


def _cases(
    tool: str, commands: list[str], file: str, text: str, bodies: tuple[str, str], green: Proofs, red: Proofs,
    *, beside: Files | None = None, idle: tuple[str, ...] = (), skipped: str = "", piecemeal: bool = False,
) -> Iterator[Scenario]:  # fmt: skip
    """`text` holds two tests, and BODY is the second one's. An `idle` command chooses neither."""

    def files(source: str) -> Files:
        return (beside or {}) | {file: source}

    good, bad = (files(text.replace("BODY", body)) for body in bodies)
    yield Scenario(tool, "passing", good, commands, "test", "pass", green, piecemeal)
    yield Scenario(tool, "failing", bad, commands, "test", "fail", red)
    if idle:
        yield Scenario(tool, "no tests", good, list(idle), "test", "unknown")
    if skipped:
        yield Scenario(tool, "all skipped", files(skipped), commands, "test", "unknown")


def _package(script: str, **more: object) -> Files:
    return {"package.json": json.dumps({"name": "shop", "scripts": {"test": script}, **more})}


def _javascript() -> Iterator[Scenario]:
    two, bodies = "it('sums', () => {});\nit('taxes', () => { BODY });\n", ("", _THROW)
    skip = "it.skip('sums', () => {});\n"
    bun, playwright = (
        "import { it } from 'bun:test';\n",
        "const { test: it } = require('@playwright/test');\n",
    )
    yield from _cases("mocha", ["npx mocha", "npm test"], "test/tax.js", two, bodies, ("2 passing",), ("1 failing",), beside=_package("mocha"), idle=("npx mocha -g absent",), skipped=skip, piecemeal=True)  # fmt: skip
    yield from _cases("bun", ["bun test", "bun run test"], "tax.test.js", bun + two, bodies, (("2 pass", "0 fail"),), ("1 fail", "(fail)", "exited with code"), beside=_package("bun test"), skipped=bun + skip)  # fmt: skip
    yield from _cases("deno", ["deno test"], "tax_test.js", two.replace("it(", "Deno.test("), bodies, ("2 passed",), ("FAILED", "Test failed"), idle=("deno test --filter absent",), skipped="Deno.test.ignore('sums', () => {});\n")  # fmt: skip
    yield from _cases("playwright", ["npx playwright test", "npm test"], "tax.spec.js", playwright + two, bodies, ("2 passed",), ("1 failed", "✘"), beside=_package("playwright test"), skipped=playwright + skip, piecemeal=True)  # fmt: skip
    yield from _cases("jasmine", ["npx jasmine tax.spec.js", "npm test"], "tax.spec.js", two, bodies, ("2 specs, 0 failures",), ("1 failure", "Failures:"), beside=_package("jasmine tax.spec.js"), skipped="xit('sums', () => {});\n")  # fmt: skip
    ava = "import it from 'ava';\nit('sums', t => t.pass());\nit('taxes', t => { t.pass(); BODY });\n"
    yield from _cases("ava", ["npx ava", "npm test"], "test.mjs", ava, bodies, ("2 tests passed",), ("1 test failed", "✘"), beside=_package("ava"), piecemeal=True)  # fmt: skip
    tape = "const it = require('tape');\nit('sums', t => { t.ok(1); t.end() });\nit('taxes', t => { t.ok(BODY); t.end() });\n"
    yield from _cases("tape", ["npm test"], "test.js", tape, ("1", "0"), (("pass  2", "# ok"),), ("not ok", "# fail"), beside=_package("tape test.js"))  # fmt: skip

    mocha = {"test/tax.js": two.replace("BODY", "")}
    for case, script, files, result, proofs in [
        ("passing", "mocha && node --test node.js", {"node.js": "require('node:test')('a', () => {});"}, "pass", (("pass 1", "fail 0"),)),
        ("a second runner fails", "mocha && bun test tax.test", {"tax.test.js": bun + two.replace("BODY", _THROW)}, "fail", ("1 fail", "(fail)")),
        ("a plain script fails", "mocha && node check.js", {"check.js": "require('assert').equal(1, 2);"}, "fail", ()),
        ("a silent script fails", "mocha && node check.js", {"check.js": "process.exit(1);"}, "fail", ()),
        ("a stub", "echo no tests yet", {}, "unknown", ()),
    ]:  # fmt: skip
        yield Scenario("chained scripts", case, _package(script) | mocha | files, ["npm test", "pnpm test"], "test", result, proofs, True)  # fmt: skip

    def workspace(body: str) -> Files:
        root = {"name": "shop", "packageManager": "npm@10.0.0", "workspaces": ["packages/*"]}
        files = {
            "package.json": json.dumps(root),
            "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
            "turbo.json": '{"tasks": {"test": {"cache": false}}}',
            "nx.json": "{}",
            "packages/docs/package.json": '{"name": "docs"}',
        }
        for name, its in (("api", body), ("web", "")):
            files[f"packages/{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": "mocha"}})
            files[f"packages/{name}/test/tax.js"] = two.replace("BODY", its)
        return files

    pnpm = {"package.json": '{"name": "shop"}', "pnpm-workspace.yaml": "packages: [packages/*]\nverifyDepsBeforeRun: false\n"}  # fmt: skip
    for tool, extra, command, idle, green, red in [
        ("turbo", {}, "npx turbo run test", "npx turbo run test --filter=docs", ("2 passing", "2 successful, 2 total"), ("run failed", "Failed:", "exited (1)")),
        ("nx", {}, "npx nx run-many -t test", "npx nx run-many -t test -p docs", ("2 passing", "Successfully ran"), ("Failed tasks", "projects failed")),
        ("pnpm", pnpm, "pnpm -r test", "pnpm --filter absent test", ("2 passing", "test: Done"), ("Failed", "ERR_PNPM")),
        ("npm workspaces", {}, "npm test --workspaces --if-present", "npm test -w docs --if-present", ("> api", "> web", "2 passing"), ("npm error",)),
    ]:  # fmt: skip
        yield Scenario(tool, "passing", workspace("") | extra, [command], "test", "pass", (green,), True)
        yield Scenario(
            tool, "failing", workspace(_THROW) | extra, [command], "test", "fail", (*red, "1 failing")
        )
        yield Scenario(tool, "no tests", workspace("") | extra, [idle], "test", "unknown")


def _others() -> Iterator[Scenario]:
    php = "<?php\nclass TaxTest extends PHPUnit\\Framework\\TestCase {\nfunction testSum() { $this->assertTrue(true); }\nfunction testTax() { $this->assertTrue(BODY); }\n}\n"
    yield from _cases("phpunit", ["phpunit tests", "make test"], "tests/TaxTest.php", php, ("true", "false"), ("OK (2 tests",), ("FAILURES!", "Failures: 1", "1 failure", "***"), beside={"Makefile": "test:\n\tphpunit tests\n"}, idle=("phpunit tests --filter absent",), skipped=php.replace("assertTrue", "markTestSkipped").replace("BODY", "true"))  # fmt: skip
    rspec = "describe 'shop' do\n  it('sums') {}\n  it('taxes') { BODY }\nend\n"
    yield from _cases("rspec", ["rspec"], "spec/tax_spec.rb", rspec, ("", "raise 'no rate'"), ("2 examples, 0 failures",), ("1 failure", "Failed examples", "Failures:", "rspec ./spec"), idle=("rspec -e absent",), skipped=rspec.replace("it(", "xit("))  # fmt: skip
    minitest = "require 'minitest/autorun'\nclass TaxTest < Minitest::Test\n  def test_sum; assert true; end\n  def test_tax; assert BODY; end\nend\n"
    rakefile = {
        "Rakefile": "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }\n"
    }
    yield from _cases("minitest", ["rake test", "ruby -Itest test/tax_test.rb"], "test/tax_test.rb", minitest, ("true", "false"), ("2 assertions, 0 failures",), ("1 failures", "Failure:", "rake aborted"), beside=rakefile, skipped=minitest.replace("assert", "skip").replace("BODY", "true"))  # fmt: skip
    bats = '@test "sums" {\n  true\n}\n@test "taxes" {\n  BODY\n}\n'
    yield from _cases("bats", ["bats test"], "test/tax.bats", bats, ("true", "false"), (("ok 1", "ok 2"),), ("not ok",), idle=("bats test -f absent",), skipped=bats.replace("true", "skip").replace("BODY", "skip"))  # fmt: skip
    perl = "use Test::More tests => 2;\nok(1);\nok(BODY);\n"
    yield from _cases("prove", ["prove t"], "t/tax.t", perl, ("1", "0"), ("Result: PASS", "All tests successful"), ("Result: FAIL", "Failed"), skipped="use Test::More skip_all => 'later';\n")  # fmt: skip
    lua = "it('sums', function() end)\nit('taxes', function() BODY end)\n"
    yield from _cases("busted", ["busted", "make test"], "spec/tax_spec.lua", lua, ("", "assert.is_true(false)"), ("2 successes",), ("1 failure", "Failure ", "not ok", "***"), beside={"Makefile": "test:\n\tbusted\n"}, idle=("busted --filter absent",))  # fmt: skip
    steps = (
        "from behave import given\n@given('a sum')\ndef a(_): pass\n@given('a tax')\ndef b(_): assert BODY\n"
    )
    feature = {"features/shop.feature": "Feature: shop\n  Scenario: sums\n    Given a sum\n  Scenario: taxes\n    Given a tax\n"}  # fmt: skip
    yield from _cases("behave", ["behave"], "features/steps/shop.py", steps, ("1", "0"), ("2 scenarios passed", "2 steps passed"), ("1 failed", "Failing scenarios"), beside=feature, idle=("behave -n absent",))  # fmt: skip
    ctest = 'add_test(sums true)\nadd_test(taxes BODY)\nadd_test(gpu sh -c "exit 77")\nset_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)\n'
    yield from _cases("ctest", ["ctest", "ctest --output-on-failure"], "CTestTestfile.cmake", ctest, ("true", "false"), ("100% tests passed",), ("1 tests failed", "FAILED", "Failed", "Errors while running"), idle=("ctest -R gpu", "ctest -R absent"))  # fmt: skip

    gotestsum = ["gotestsum", "gotestsum --format testname ./..."]
    yield Scenario("gotestsum", "passing", make.go(""), gotestsum, "test", "pass", ("DONE 3 tests in",))
    yield Scenario("gotestsum", "failing", make.go('panic("no rate")'), gotestsum, "test", "fail", ("1 failure", "FAIL"))  # fmt: skip
    yield Scenario(
        "gotestsum", "no tests", make.go(""), ["gotestsum -- -run Absent ./..."], "test", "unknown"
    )

    hook = "- {{id: {0}, name: {0}, entry: '{1}', language: system, files: '{2}'}}"
    for case, entry, pattern, result, proofs in [
        ("passing", "true", "py$", "pass", (("style.", "types.", "Passed"),)),
        ("failing", "false", "py$", "fail", ("Failed", "exit code: 1")),
        ("no files", "true", "rs$", "unknown", ()),
    ]:
        hooks = "\n  ".join([hook.format("style", entry, pattern), hook.format("types", "true", pattern)])
        files = {".pre-commit-config.yaml": f"repos:\n- repo: local\n  hooks:\n  {hooks}\n", "shop.py": ""}
        yield Scenario("pre-commit", case, files, ["pre-commit run -a"], "lint", result, proofs, True, committed=files)  # fmt: skip


def _other_trees() -> Iterator[Scenario]:
    """The committed tests pass, and those of the working tree fail."""
    good, bad = make.pytest("pass"), make.pytest("assert 19 == 20")
    commands = [
        "(git stash -q && pytest -q; git stash pop -q)",
        "(git stash push -q -- tests; make test; git stash pop -q)",
        "(git worktree add -q --detach ../base && cd ../base && pytest -q; cd -; git worktree remove -f ../base)",
        "(cp -r tests .mine; git checkout -q HEAD -- tests; pytest -q; cp .mine/*.py tests; rm -r .mine)",
    ]
    for number, command in enumerate(commands):
        yield Scenario("other trees", f"way {number}", bad, [command], None, "unknown", committed=good)
    loop = ["for each in tests other; do pytest -q $each; done", 'ls -d tests other | sort -r | xargs -n1 pytest -q']  # fmt: skip
    other = {"other/test_other.py": "def test_other():\n    pass\n"}
    yield Scenario("loops", "passing", good | other, loop, "test", "pass", (("2 passed", "1 passed"),), True)
    yield Scenario("loops", "the first fails", bad | other, loop, "test", "fail", ("1 failed", "FAILED"))


SCENARIOS = [*_javascript(), *_others(), *_other_trees()]
