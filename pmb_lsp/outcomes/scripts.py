"""What a package script runs. npm says nothing when one fails, so its last command's output decides."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from pmb_lsp.outcomes.runners import find_runner
from pmb_lsp.outcomes.shell import HARMLESS, Step, steps

# Gives the scripts of the package in a folder, by name.
Scripts = Callable[[str], Mapping[str, object]]

_CALL = re.compile(r"(?:npm|pnpm|yarn|bun(?= run))(?: run(?:-script)?)? ([\w:-]+)(?: --silent| -s)?( -- .*)?")
_ECHOED = re.compile(r"^> (?:\S+ )?[\w:-]+(?: /.*)?\n> (.+)|\A\s*\$ (.+)", re.MULTILINE)


def scripts_under(cwd: Path) -> Scripts:
    def read(folder: str) -> Mapping[str, object]:
        try:
            package = json.loads((cwd / folder / "package.json").read_bytes())
        except (OSError, ValueError, RecursionError):  # then only the output can say what ran
            return {}
        scripts = package.get("scripts") if isinstance(package, dict) else None
        return scripts if isinstance(scripts, dict) else {}

    return read


def commands_of(step: Step, output: str, scripts: Scripts | None) -> list[Step]:
    """Those that could fail, from package.json or else as the output echoes them. Empty if unknown."""
    text = "".join("".join(each) for each in _ECHOED.findall(output)[-1:])
    if scripts and (call := _CALL.fullmatch(step.text)):
        known, name = scripts(step.folder), "test" if call[1] == "t" else call[1]
        text = " && ".join(str(known[each]) for each in (name, f"post{name}") if each in known) or text
    return [each for each in steps(text) if each.name not in HARMLESS and not each.piped_into]


def is_a_test(command: Step) -> bool:
    found = find_runner(command.program.words)
    return found is not None and found[0].kind == "test" and found[0].known_by in ("command", "subcommand")
