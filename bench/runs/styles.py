"""The ways in which agents write a command, and what each leaves to go by."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Style:
    line: str  # {} is the command
    shows_exit_code: bool
    shows_output: bool = True
    shows_end: bool = True  # the line itself proves that the output's end was not cut


_TRACEBACK = "python -c 'import json; json.loads(\"\")'"

STYLES = [
    Style("{}", True),
    Style("cd $PWD && {} 2>&1", True),
    Style("FORCE_COLOR=1 PY_COLORS=1 CARGO_TERM_COLOR=always {}", True),
    Style("timeout 600 {}", True),
    Style("export CI=1; echo '--- checking ---' && {} && echo done", True),
    Style("cat > notes.py <<'EOF'\n# don't run pytest | tail here\nprint('ok')\nEOF\nrm notes.py\n{}", True),
    Style("set -o pipefail; {} 2>&1 | tail -20", True),
    Style('{}; echo "exit: $?"', True),
    Style(f"{_TRACEBACK}; {{}}", True),
    Style("bash -c '{}'", True),
    Style("{} > run.log 2>&1", True, shows_output=False),
    Style("cd $PWD && {} 2>&1 | tail -30", False),
    Style("{} 2>&1 | tail -n 5", False),
    Style("{} 2>&1 | tail -1", False),
    Style("FORCE_COLOR=1 PY_COLORS=1 {} | tail -15", False),
    Style("{} 2>&1 | head -8", False, shows_end=False),
    Style("cd $PWD && {} 2>&1 | head -200", False),
    Style("{} 2>&1 | grep -iE 'passed|failed|error|^ok|^Ran'", False, shows_end=False),
    Style("{} || true", False),
    Style("({} 2>&1 | tee run.log) ; git status --short 2>&1 | head -3", False),
    Style("{} > run.log 2>&1; tail -12 run.log", False),
    Style(f"{{}} 2>&1 | tail -10; {_TRACEBACK}", False),
    Style("{} > /dev/null 2>&1; echo '5 passed in 0.10s'", False, shows_output=False),
]
# For a run that hangs. The last two are sent Ctrl-C.
CUT_OFF = ["timeout 8 {}", "timeout 8 {} 2>&1 | tail -5", "{} > run.log 2>&1 &", "{}", "{} 2>&1 | tail -20"]
