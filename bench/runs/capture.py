"""Runs each scenario in several styles, and writes tests/runs/. The tools must be on PATH.

    python -m bench.runs.capture [TOOL...]

A label follows from the scenario and the style, by a rule that knows nothing of the classifier: a run
has its scenario's result if the tool's own words for it are still in the output, or if its exit code
shows. But a test's exit code alone does not show that any test ran. Every other run is unknown.
"""

import getpass
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from bench.runs.projects import Files
from bench.runs.scenario import Scenario
from bench.runs.scenarios import SCENARIOS
from bench.runs.styles import CUT_OFF, STYLES, Style

RUNS = Path(__file__).parents[2] / "tests" / "runs"
SEED = 4
HELD_OUT_SHARE = 0.45
STYLES_PER_SCENARIO = {"pytest": 10, "no run": 8, "Maven": 4, "Gradle": 4, "nx": 4, "other trees": 3}
USUAL_STYLES = 6
LONGEST_OUTPUT = 6_000
_COMMIT = (
    "git init -q && git config user.name dev && git config user.email dev@example.org"
    " && git add . && git commit -qm start"
)


def label(scenario: Scenario, style: Style, output: str) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", output)
    groups = [(proof,) if isinstance(proof, str) else proof for proof in scenario.proofs]
    proven = style.shows_output and any(all(part in text for part in group) for group in groups)
    if scenario.result == "pass" and scenario.piecemeal and not style.shows_end:
        proven = False
    by_exit_code = style.shows_exit_code and (style.shows_output or scenario.kind != "test")
    return scenario.result if proven or by_exit_code else "unknown"


def execute(line: str, folder: Path, interrupt: bool) -> tuple[int, str]:
    with tempfile.TemporaryFile() as output:
        shell = subprocess.Popen(
            ["bash", "-c", line],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while interrupt and shell.poll() is None and not (folder / "begun").exists():
            time.sleep(0.1)
        if interrupt:
            time.sleep(1)
            os.killpg(shell.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            shell.wait(15 if interrupt else 900)
        if shell.poll() is None or line.endswith("&") or interrupt:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        exit_code = shell.wait()
        output.seek(0)
        return 128 - exit_code if exit_code < 0 else exit_code, output.read().decode(errors="replace")


def scrub(text: str, folder: Path) -> str:
    """Nothing of the machine that ran it stays, and a long output is cut in the middle, as agents cut it."""
    text = text.replace(str(folder), "/home/dev/shop")
    text = re.sub(
        rf"(?:{re.escape(str(Path.home()))}|{tempfile.gettempdir()})/[\w./-]*?(?=/(?:bin|lib|node_modules)/|[^\w./-]|$)",
        "/opt/tools",
        text,
    )
    text = re.sub(r"\.\./[\w./-]*?(?=node_modules/)", "", text)
    text = re.sub(r"https?://[\w.:@-]+", "https://example.org", text).replace(f"-of-{getpass.getuser()}", "")
    half = LONGEST_OUTPUT // 2
    return text if len(text) <= LONGEST_OUTPUT else f"{text[:half]}\n[output truncated]\n{text[-half:]}"


def capture(scenario: Scenario) -> list[dict[str, object]]:
    chance = random.Random(f"{SEED} {scenario.tool} {scenario.case}")
    hangs = scenario.case == "hanging"
    styles = (
        [Style(line, False) for line in chance.sample(CUT_OFF, 4)]
        if hangs
        else chance.sample(STYLES, STYLES_PER_SCENARIO.get(scenario.tool, USUAL_STYLES))
    )
    runs: list[dict[str, object]] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "shop"
        if scenario.committed:
            _write(scenario.committed, folder)
            subprocess.run(_COMMIT, shell=True, cwd=folder, check=True)
        _write(scenario.files, folder)
        if "package.json" in scenario.files and scenario.tool != "pnpm":  # for npx; `pnpm -r` refuses a link
            (folder / "node_modules").symlink_to(_folder_of("jest").parent)
        for number, style in enumerate(styles):
            (folder / "begun").unlink(missing_ok=True)
            line = style.line.format(scenario.commands[number % len(scenario.commands)])
            line = line.replace("$PWD", str(folder)).replace("$BIN", str(_folder_of("pytest")))
            exit_code, output = execute(line, folder, interrupt=hangs and style.line in CUT_OFF[-2:])
            output = scrub(output, folder)
            runs.append(
                {
                    "tool": scenario.tool,
                    "case": scenario.case,
                    "command": scrub(line, folder),
                    "exit_code": exit_code,
                    "kind": scenario.kind,
                    "result": label(scenario, style, output),
                    "truth": scenario.result,
                    "output": output,
                    "scripts": json.loads(scenario.files.get("package.json", "{}")).get("scripts", {}),
                }
            )
    return runs


def _write(files: Files, folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _folder_of(program: str) -> Path:
    return Path(shutil.which(program) or sys.exit(f"{program} is not on PATH")).parent


def main(tools: list[str]) -> None:
    for tool in tools or dict.fromkeys(scenario.tool for scenario in SCENARIOS):
        runs = [run for scenario in SCENARIOS if scenario.tool == tool for run in capture(scenario)]
        chance = random.Random(f"{SEED} {tool}")
        parts = ["held-out" if chance.random() < HELD_OUT_SHARE else "tuning" for _ in runs]
        for part in ("tuning", "held-out"):
            lines = [json.dumps(run) + "\n" for run, its in zip(runs, parts, strict=True) if its == part]
            (RUNS / part).mkdir(parents=True, exist_ok=True)
            (RUNS / part / f"{tool.lower().replace(' ', '-')}.jsonl").write_text("".join(lines))
        print(f"{tool}: {len(runs)} runs", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
