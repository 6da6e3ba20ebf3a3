- id: pmb-lsp-check
  name: pmb-lsp check
  description: Apply the rules in .pmb-lsp/lessons to what is staged.
  entry: pmb-lsp check --staged
  language: python
  pass_filenames: false
  always_run: true  # a commit that only deletes files can break a rule too
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
