version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, misspell, nilnesserr, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      # Errors here are whole sentences that people read in a chat or a terminal.
      checks: [all, -ST1005]
formatters:
  enable: [gofmt]
