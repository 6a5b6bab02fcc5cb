version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - gosec
    - misspell
    - modernize
    - nilnesserr
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # There is nowhere left to report a failed write to a terminal or a client.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.ReadCloser).Close
    gosec:
      excludes:
        - G104 # errcheck covers unchecked errors
        - G204 # git runs with argument arrays, never through a shell
        - G304 # reading the files that the user names is the job
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Tests hold dummy credentials, seeded randomness and throwaway files.
      - path: _test\.go
        linters: [gosec]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/reviewkit/reviewkit

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
