"""The `pmb-lsp` program."""

import io
import os
import sys


def main() -> None:
    _choose_encoding()
    # A hook has no time for click, whose exit code for bad usage would also block the agent.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from pmb_lsp.hooks.process import run

        run(sys.argv[2:])

    if sys.argv[1:2] == ["check"]:
        import gc

        gc.disable()  # it is a tenth of the time that imports take
        from pmb_lsp.check.process import run_without_click

        run_without_click(sys.argv[2:])

    from pmb_lsp import cli

    cli.main()


def _choose_encoding() -> None:
    """On Windows, Python would write to pipes and files in a code page that lacks most letters."""
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors=errors)


if __name__ == "__main__":
    main()
