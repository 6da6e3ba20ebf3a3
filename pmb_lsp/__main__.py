from pmb_lsp.cli import main

main()
