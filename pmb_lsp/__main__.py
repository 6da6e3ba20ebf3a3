"""The `pmb-lsp` program."""


def main() -> None:
    from pmb_lsp import cli

    cli.main()


if __name__ == "__main__":
    main()
