# Hooks for https://pre-commit.com. Flags in a hook's args outrank those here.
- id: reviewkit
  name: reviewkit
  description: Review the staged changes. The first run builds the program, which needs Go.
  # The language golang would build every program in this repository.
  language: script
  entry: .ci/pre-commit review --staged --fail-on important
  pass_filenames: false
  # Otherwise a commit that only deletes files would be skipped.
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

- id: reviewkit-system
  name: reviewkit
  description: Review the staged changes with the reviewkit on your PATH.
  language: system
  entry: reviewkit review --staged --fail-on important
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
