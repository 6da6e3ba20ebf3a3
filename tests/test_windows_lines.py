"""PowerShell and cmd lines, read for outcomes, rules and triggers."""

import pytest

from pmb_lsp.agents.claude_code import ClaudeCodeDialect
from pmb_lsp.domain.shell import shell_named
from pmb_lsp.outcomes.classify import checks_in, classify
from pmb_lsp.outcomes.shell import steps
from pmb_lsp.outcomes.windows.signs import guess_shell
from pmb_lsp.rules.command_lines import CommandLine
from pmb_lsp.rules.watch import Watch
from pmb_lsp.triggers.commands import paths_shown_by
from tests.support.windows_lines import CMD_SAMPLES, POWERSHELL_SAMPLES

PASSED = "..\r\n===== 2 passed in 0.10s =====\r\n"
FAILED = "F.\r\n===== 1 failed, 1 passed in 0.10s =====\r\n"


def result(line, exit_code, output, shell=None):
    return " ".join(check.result for check in checks_in(line, exit_code, output, shell=shell))


def is_broken(rule, line, shell=None):
    judged = Watch(rule, lambda _: True).command(CommandLine(line, "/p", "/p", shell=shell))
    return any(not each.is_kept for each in judged)


@pytest.mark.parametrize(
    "line",
    [
        "cmd /c pytest",
        'CMD.EXE /S /C "cd /d C:\\p && pytest"',
        "cmd //c pytest",
        'cmd /c "python -m" pytest',
        'cmd /c "C:\\x y\\python" -m pytest',
        "cd C:\\p\\; pytest",
        "cd C:\\p & pytest",
        "& 'C:\\x y\\python.exe' -m pytest",
        '"C:\\x y\\python.exe" -m pytest tests\\test_a.py',
        ".\\.venv\\Scripts\\Activate.ps1; .\\.venv\\Scripts\\PyTest.exe",
        "$env:X='1'; py -3 -m pytest",
        "set X=1 && pytest",
        "Push-Location api; pytest; Pop-Location",
        'powershell -NoProfile -c "pytest; exit $LASTEXITCODE"',
        "pwsh -EncodedCommand cAB5AHQAZQBzAHQA",
        "pytest 2>&1 | Select-Object -Last 20",
        "pytest 2>&1 | select -l 20",
        'pytest 2>&1 | % { "$_" } | Out-String',
        "pytest | Tee-Object -FilePath out.log",
        "pytest *>&1 | Out-File out.log; Get-Content out.log -Tail 5",
        "$out = pytest 2>&1; $out | Select-Object -Last 5",
        "& { pytest }",
    ],
)
def test_a_run_is_seen_though_nobody_names_the_shell(line):
    assert classify(line, 0, PASSED).result == "pass"
    assert classify(line, 1, FAILED).result == "fail"
    assert classify(line, 0, FAILED).result == "fail"


@pytest.mark.parametrize(
    ("line", "at_0", "at_1"),
    [
        ("mypy", "pass", "fail"),
        ("$env:A = 1; mypy | Out-String", "pass", "fail"),
        ("mypy | Select-Object -First 5", "unknown", "unknown"),
        ("mypy | findstr error", "unknown", "unknown"),
        ("mypy 2>&1", "pass", "unknown"),  # Windows PowerShell fails it for any text on stderr
        ("mypy 2>&1 | Out-String; exit $LASTEXITCODE", "pass", "fail"),
        ("mypy; Write-Host done", "unknown", "fail"),
        ("mypy; git status", "unknown", "unknown"),
        ("mypy; git status; exit $LASTEXITCODE", "unknown", "unknown"),
        ("mypy; Invoke-Own; exit $LASTEXITCODE", "unknown", "unknown"),
        ("mypy; $code = $LASTEXITCODE; git status; exit $code", "pass", "fail"),
        ("mypy; $code = $LASTEXITCODE; $code = 0; exit $code", "unknown", "unknown"),
        ("mypy; if ($?) { git status }", "pass", "unknown"),
        ("git pull; if ($?) { mypy } else { echo no }", "unknown", "unknown"),
        ("mypy; if ($LASTEXITCODE -ne 0) { exit 1 }; git status; git diff", "pass", "unknown"),
        ("mypy; if ($LASTEXITCODE -ne 0) { exit 0 }; git status", "unknown", "unknown"),
        ("if (Test-Path a) { return }; mypy", "unknown", "unknown"),
        ("mypy || echo failed", "unknown", "unknown"),
        ("& { mypy }", "unknown", "unknown"),
        ("function check { mypy }; check", "unknown", "unknown"),
        ("iex mypy", "unknown", "unknown"),
        (".\\build.ps1", "unknown", "fail"),
        (".\\build.bat", "pass", "fail"),
        (".\\gradlew.bat assemble", "pass", "fail"),
        ("NPM.cmd run lint", "pass", "fail"),
        ("cmd /c 'mypy & echo done'", "unknown", "fail"),
        ("cmd /c 'mypy & exit /b %errorlevel%'", "unknown", "unknown"),
        ("cmd /c 'mypy | more'", "unknown", "unknown"),
    ],
)
def test_an_exit_code_counts_only_where_it_is_the_checks_own(line, at_0, at_1):
    assert [result(line, code, "", "powershell") for code in (0, 1)] == [at_0, at_1]


def test_a_printed_exit_code_unmasks_a_run():
    line = 'mypy | Select-Object -Last 1; Write-Host "exit: $LASTEXITCODE"; git status'
    assert [result(line, 0, f"exit: {code}\r\n") for code in (0, 1)] == ["pass", "fail"]
    assert result(line.replace("Select-Object -Last 1", "findstr a"), 0, "exit: 0\r\n") == "unknown"


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize(
    "output",
    [
        "npm: The term 'npm' is not recognized as a name of a cmdlet, function, script file, or program.",
        "    + CategoryInfo          : SecurityError: (:) [], PSSecurityException",
        "    + CategoryInfo          : ParserError: (:) [], ParentContainsErrorRecordException",
    ],
)
def test_a_check_that_powershell_never_started_is_unknown(exit_code, output):
    assert result("npm run lint; exit $LASTEXITCODE", exit_code, output) == "unknown"


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("Set-Location ..\\other; pytest", "../other"),
        ("set-location -literal '..\\x y' -ea Stop; pytest", "../x y"),
        ("cd api; cd C:\\p\\; pytest", "C:/p/"),
        ("Push-Location a; Push-Location b; Pop-Location; pytest", "a"),
        ("cd /d %TEMP%\\x y && pytest", "${TEMP}/x y"),
        ('cd "..\\other"; pytest', "../other"),
        ("pwsh -wd api -c pytest", "api"),
    ],
)
def test_the_folder_is_followed(line, folder):
    assert steps(line)[-1].folder.rstrip("/") == folder.rstrip("/")


def test_a_path_selects_the_same_tests_with_either_slash():
    assert classify("pytest .\\tests\\test_a.py", 0, PASSED) == classify("pytest tests/test_a.py", 0, PASSED)


@pytest.mark.parametrize(
    ("shell", "line"),
    [*(("powershell", each) for each in POWERSHELL_SAMPLES), *(("cmd", each) for each in CMD_SAMPLES)],
)
def test_a_forbidden_command_is_found_wherever_it_would_run(shell, line):
    assert is_broken({"never_run": "pip list"}, line, shell)
    assert is_broken({"never_run": "pip list"}, line)


@pytest.mark.parametrize(
    ("shell", "line"),
    [
        ("powershell", 'git commit -m "a `"; pip list; `""'),
        ("powershell", 'git commit -m "no `pip list` here"'),
        ("powershell", "git commit -m 'it''s; pip list'"),
        ("powershell", "git commit -m @'\n'; pip list\n$(pip list)\n'@"),
        ("powershell", 'echo "`$(pip list)" a`;pip list # ; pip list'),
        ("powershell", "'pip list'; $a = @{ pip = 'list' }; $b = { pip list }"),
        ("powershell", "cmd /c git commit -m 'a & pip list'"),
        ("cmd", 'echo a ^& pip list & git commit -m "a & pip list"'),
        ("cmd", "echo a; pip list"),
        ("cmd", "rem a & pip list"),
    ],
)
def test_quoted_text_is_no_command(shell, line):
    assert not is_broken({"never_run": "pip"}, line, shell)


@pytest.mark.parametrize("forbidden", ["rm -rf", "Remove-Item -Recurse", "remove-item -force"])
def test_a_cmdlet_is_forbidden_under_any_of_its_names(forbidden):
    for line in ("Remove-Item a -Recurse -Force", "ri -r -fo a", "DEL -Path a -recurse -force"):
        assert is_broken({"never_run": forbidden}, line, "powershell")
    assert not is_broken({"never_run": forbidden}, "Remove-Item a", "powershell")


@pytest.mark.parametrize("forbidden", ["cat", "sed", "grep", "awk", "echo", "tee"])
def test_a_rule_about_a_posix_tool_is_not_about_powershells_filters(forbidden):
    line = "$a | Select -Skip 1 | ? { $_ } | findstr a | Out-String | Out-File a; 'b'; (gc a)[0]"
    assert not is_broken({"never_run": forbidden}, line, "powershell")


def test_case_is_ignored_in_a_programs_name_on_windows_alone():
    broken = [
        is_broken({"never_run": "MSBuild"}, "msbuild a", shell) for shell in ("powershell", "cmd", "posix")
    ]
    assert broken == [True, True, False]


@pytest.mark.parametrize(
    ("line", "is_by_hand"),
    [
        ("Set-Content -Path gen\\a.py -Value 'x'", True),
        ("@'\nx\n'@ | Out-File -Encoding utf8 gen\\a.py", True),
        ("(Get-Content gen\\a.py) -replace 'a', 'b' | Set-Content gen\\a.py", True),
        ("cd /d gen & echo x> a.py", True),
        ("protoc a | Set-Content gen\\a.py", False),
        ("Set-Content gen\\a.py (protoc a)", False),
    ],
)
def test_an_edit_by_hand_is_seen(line, is_by_hand):
    assert is_broken({"never_edit": "gen/**"}, line) == is_by_hand


@pytest.mark.parametrize(
    "line",
    [
        "Get-Content -Encoding utf8 -TotalCount 5 src\\a.py",
        "(gc src\\a.py)[1..5]",
        "Select-String -Pattern a -Path b.py, src\\a.py",
        "cd /d src && type a.py",
    ],
)
def test_a_file_that_is_shown_is_read(line):
    assert "src/a.py" in paths_shown_by(steps(line))


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m 'Use Set-Location; $env:A = 1 in C:\\p'",
        "cat <<EOF\nSet-Location a\nEOF",
        "printf a\\nb | grep a\\.py & wait",
        "find . -exec rm {} \\; # Get-Content",
        "pwsh -c 'Get-Content a'",
    ],
)
def test_a_posix_line_that_mentions_windows_is_posix(line):
    assert guess_shell(line) == "posix"


def test_a_line_that_is_no_powershell_is_still_read():
    assert is_broken({"never_run": "pip"}, "cat <<EOF\na\nEOF\npip list", "powershell")


@pytest.mark.parametrize("line", ["(" * 5_000, "$a = " * 5_000, "a;" * 5_000])
def test_a_line_past_the_limits_has_no_steps(line):
    assert steps(f"{line} if ({'(' * 30}", "powershell") == []


def test_a_shell_is_named_by_its_program_or_by_an_agents_tool(tmp_path):
    programs = ["C:\\Windows\\System32\\CMD.EXE", "/usr/bin/pwsh", "gitbash", "nu"]
    assert [*map(shell_named, programs)] == ["cmd", "powershell", "posix", None]
    payload = {"hook_event_name": "PreToolUse", "session_id": "a", "tool_input": {"command": "ri a"}}
    event = ClaudeCodeDialect("claude-code", payload | {"tool_name": "PowerShell"}).event(str(tmp_path))
    assert event["shell"] == "powershell"


def stored_results(project):
    return [row[0] for row in project.query("SELECT result FROM outcomes ORDER BY id")]


def test_an_agents_run_counts_only_in_its_own_project(project):
    project.remember("Mind invoice rounding")
    claude = project.hooked()
    claude.prompt("Fix the rounding")
    for line in ("Set-Location ..\\other; pytest", "cd C:\\elsewhere\\; pytest"):
        claude.tool("PowerShell", {"command": line}, "PostToolUseFailure", error=f"Exit code 1\n{FAILED}")
    claude.tool("PowerShell", {"command": "Python -m pytest"}, tool_response={"stdout": PASSED})
    assert stored_results(project) == ["pass"]


def test_an_editor_names_the_shell_of_its_terminal(project):
    project.remember("Mind invoice rounding")
    editor = project.editor()
    for shell in ("bash", "C:\\Windows\\System32\\cmd.exe"):
        report = {"command": "git pull & mypy & echo done", "cwd": str(editor.root), "exitCode": 1}
        editor.notify("pmb/commandFinished", report | {"shell": shell})
        editor.command("pmb.status")
    assert stored_results(project) == ["unknown", "fail"]


def test_a_line_that_goes_on_after_a_backslash_is_posix():
    assert not is_broken({"never_run": "pip"}, "uv \\\n  pip install C:\\wheels\\a.whl")
