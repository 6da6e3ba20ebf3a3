"""The `pmb-lsp` program."""

import sys


def main() -> None:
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


if __name__ == "__main__":
    main()
