"""Compares the reading of PowerShell with PowerShell's own. It needs `pwsh`.

`commands FOLDER...` parses the PowerShell in their scripts, workflows and Markdown, and runs none of it.
`exit-codes` runs lines of its own making, whose only programs exit with a given code.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from pmb_lsp.outcomes.shell import steps
from pmb_lsp.outcomes.sight import sight_of
from pmb_lsp.outcomes.syntax import Pipeline, ShellSyntaxError
from pmb_lsp.outcomes.windows.powershell import parse_powershell
from pmb_lsp.outcomes.windows.signs import guess_shell

# The commands of each statement of a text or of its functions. A name that is computed is empty.
_ORACLE = """
using namespace System.Management.Automation.Language
$found = foreach ($text in Get-Content -Raw $env:TEXTS | ConvertFrom-Json) {
    $errors = $null
    $tree = [Parser]::ParseInput($text, [ref]$null, [ref]$errors)
    if ($errors) { continue }
    $functions = $tree.FindAll({ $args[0] -is [FunctionDefinitionAst] }, $true).Body
    $blocks = @($tree.EndBlock) + $functions.EndBlock + $functions.ProcessBlock
    foreach ($statement in $blocks.Statements) {
        if (-not $statement -or $statement.Extent.Text.Length -gt 4000) { continue }
        $commands = $statement.FindAll({ $args[0] -is [CommandAst] }, $true)
        @{ text = $statement.Extent.Text; names = @($commands | ForEach-Object { "$($_.GetCommandName())" }) }
    }
}
ConvertTo-Json -Depth 3 -EscapeHandling EscapeNonAscii @($found)
"""
_FENCED = re.compile(r"(?msi)^ *```(?:powershell|pwsh|ps1)\s*?\n(.*?)^ *```")
_STAND_INS = ("echo", "cat", "awk", "set", "export", "exit")  # the reader's words for what is no command

_FILTERS = [
    "",
    "",
    "",
    " 2>&1",
    " | Out-String",
    " 2>&1 | Select-Object -Last 2",
    " | Select-Object -First 1",
]
_FILTERS += [" | cat", " | Select-String ran", ' | % { "$_" }', " | Out-Null", " > $null", " | RUN"]
_STATEMENTS = ["RUN"] * 8 + ["RUN && RUN", "RUN || RUN", "$out = RUN", "(RUN)", "& { RUN }", "Write-Host a"]
_STATEMENTS += [
    "$a = 1",
    "$code = $LASTEXITCODE",
    "if ($?) { RUN }",
    "if ($?) { RUN; RUN }",
    "Push-Location .",
]
_STATEMENTS += ["if ($LASTEXITCODE -eq 0) { RUN }", "if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"] * 2
_STATEMENTS += ["if (-not $?) { throw 'a' }", "if ($LASTEXITCODE) { exit 0 }", "if ($?) { RUN } else { RUN }"]
_STATEMENTS += ["try { RUN } finally { echo a }", "try { RUN } catch { echo a }", "foreach ($i in 1) { RUN }"]
_ENDINGS = ["", "", "; exit $LASTEXITCODE", "; $code = $LASTEXITCODE; echo a; exit $code"]
# A line's exit code is its last `$?`, as under `pwsh -Command`, or its last program's if there was one.
_HOSTS = ["exit [int]!$?", "$failed = !$?; exit $LASTEXITCODE ?? [int]$failed"]
_RUN_EACH = """foreach ($script in Get-ChildItem $env:SCRIPTS -Filter *.ps1 | Sort-Object Name) {
    $global:LASTEXITCODE = $null
    try { & $script } catch { $global:LASTEXITCODE = 1 }
    Add-Content $env:LOG "exit $([int]$global:LASTEXITCODE)"
}"""


def _pwsh(script: str, **variables: str) -> subprocess.CompletedProcess[str]:
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    command = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", script]
    return subprocess.run(
        command, env=os.environ | quiet | variables, capture_output=True, text=True, check=False
    )


def _texts(folder: Path) -> Iterator[str]:
    for file in folder.rglob("*"):
        if file.suffix not in (".ps1", ".md", ".mdx", ".yml", ".yaml") or not file.is_file():
            continue
        text = file.read_text("utf-8-sig", errors="replace")
        if file.suffix == ".ps1":
            yield text
        elif file.parent.name == "workflows" and file.suffix.startswith(".y") and "shell: p" in text:
            jobs = yaml.safe_load(text).get("jobs", {}).values()
            found = (each for job in jobs for each in job.get("steps", ()))
            runs = (each["run"] for each in found if each.get("shell") in ("pwsh", "powershell"))
            yield from (re.sub(r"\$\{\{.*?\}\}", "value", each) for each in runs)
        else:
            yield from _FENCED.findall(text)


def _names(pipelines: list[Pipeline]) -> Iterator[str]:
    for command in (each for pipeline in pipelines for each in pipeline.commands):
        if command.spellings or command.opener != "function":
            yield from (command.spellings[-1] if command.spellings else command.words)[:1]
        for body in (command.body, *command.substitutions):
            yield from _names(body)


def _counted(names: Iterator[str] | list[str]) -> Counter[str]:
    plain = (name.lower().replace("\\", "/") for name in names)
    return Counter(name for name in plain if name and "$" not in name and name not in _STAND_INS)


def compare_commands(folders: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "texts.json")
        file.write_text(json.dumps(sorted({text for folder in folders for text in _texts(folder)})))
        answers = json.loads(_pwsh(_ORACLE, TEXTS=str(file)).stdout)
    statements = {each["text"]: each["names"] for each in answers}
    totals = Counter[str]()
    for text, names in statements.items():
        try:
            read = _counted(_names(parse_powershell(text)))
        except ShellSyntaxError:
            read = Counter()
        wanted = _counted(names)
        totals.update(
            commands=wanted.total(), missed=(wanted - read).total(), invented=(read - wanted).total()
        )
        totals["statements read exactly"] += read == wanted
        told, guessed = ([each.text for each in steps(text, shell)] for shell in ("powershell", None))
        totals["read the same with no shell named"] += told == guessed
        if read != wanted:
            print(f"missed {[*wanted - read]}, invented {[*read - wanted]}: {text[:200]!r}", file=sys.stderr)
        elif told != guessed:
            print(f"guessed {guess_shell(text)}: {text[:200]!r}", file=sys.stderr)
    print(f"{len(statements)} statements:", dict(totals))


def _line(chance: random.Random) -> str:
    line = "; ".join(chance.choices(_STATEMENTS, k=chance.randint(1, 3))) + chance.choice(_ENDINGS)
    line = re.sub("RUN", lambda _: "RUN" + chance.choice(_FILTERS), line)
    return re.sub("RUN", lambda at: f"finish {chance.choice('003')} {at.start()}", line)


def compare_exit_codes(lines: int, seed: int) -> None:
    """Where a program is given the line's exit code, it must have run, and have succeeded or failed alike."""
    chance, totals = random.Random(seed), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        program, log = Path(scratch, "finish"), Path(scratch, "log")
        program.write_text('#!/bin/sh\necho "finish $*" >>"$LOG"; echo ran; exit $1\n')
        program.chmod(0o755)
        cases = [(line, host) for line in (_line(chance) for _ in range(lines)) for host in _HOSTS]
        for number, case in enumerate(cases):
            Path(scratch, f"{number:06}.ps1").write_text("\n".join(case))
        _pwsh(_RUN_EACH, PATH=f"{scratch}:{os.environ['PATH']}", LOG=str(log), SCRIPTS=scratch)
        results = re.findall(r"(?s)(.*?)exit (\d+)\n", log.read_text())
        for (line, host), (logged, ending) in zip(cases, results, strict=True):
            found, ran, code = steps(line, "powershell"), logged.splitlines(), int(ending)
            for at, step in enumerate(found):
                if step.name == "finish" and sight_of(at, found, code, "", False).exit_code is not None:
                    is_right = step.text in ran and (step.program.words[1] == "0") == (code == 0)
                    totals["right" if is_right else "wrong"] += 1
                    if not is_right:
                        print(f"`{step.text}` was given {code}: {line}; {host}", file=sys.stderr)
    print(f"{lines} lines under {len(_HOSTS)} hosts. Exit codes given to a program:", dict(totals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["commands", "exit-codes"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--lines", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.what == "commands":
        compare_commands(options.folders)
    else:
        compare_exit_codes(options.lines, options.seed)


if __name__ == "__main__":
    main()
