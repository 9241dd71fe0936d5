version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
  settings:
    # layers_test.go holds imports to the order of docs/architecture.md. These rules say what an order cannot.
    depguard:
      rules:
        below-temporal:
          files: ["**/config/*.go", "**/dataset/*.go", "**/skills/*.go", "**/internal/**", "!**/internal/{control,migrate,testkit}/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: only the activities and the layers above them know Temporal}
        deterministic:
          files: ["**/workflows/*.go", "**/internal/{workload,search}/**", "!$test"]
          deny:
            - {pkg: guardsmith/internal/trial, desc: workflow code is deterministic}
            - {pkg: guardsmith/internal/store, desc: workflow code is deterministic}
formatters:
  enable:
    - gofmt
