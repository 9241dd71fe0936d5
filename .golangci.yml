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
    # The layers of docs/architecture.md. Tests may import from any layer.
    depguard:
      rules:
        foundations:
          files: ["**/config/*.go", "**/dataset/*.go", "**/skills/*.go", "**/internal/{fault,textfile,store,metrics,record,search}/**", "!$test"]
          deny:
            - {pkg: guardsmith/internal/run, desc: stored types and the search know nothing of runs}
        data-and-output:
          files: ["**/config/*.go", "**/dataset/*.go", "**/skills/*.go", "**/internal/{fault,textfile,store,metrics,record,search,run,output,datasetwriter}/**", "!$test"]
          list-mode: lax
          allow:
            - guardsmith/internal/catalog
            - guardsmith/internal/defense
          deny:
            - {pkg: guardsmith/internal/trial, desc: data and output packages never import one that runs trials}
            - {pkg: guardsmith/internal/judge, desc: use the types of internal/record}
            - {pkg: guardsmith/internal/refine, desc: use the types of internal/record}
            - {pkg: guardsmith/internal/install, desc: data and output packages change no user's files}
            - {pkg: guardsmith/internal/llm/endpoint, desc: data and output packages call no model}
        below-temporal:
          files: ["**/config/*.go", "**/dataset/*.go", "**/skills/*.go", "**/internal/**", "!**/internal/{control,testkit}/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: only the workflows and the layers above them know Temporal}
            - {pkg: guardsmith/activities, desc: imports point down}
            - {pkg: guardsmith/workflows, desc: imports point down}
            - {pkg: guardsmith/workers, desc: imports point down}
            - {pkg: guardsmith/internal/control, desc: imports point down}
        workflows:
          files: ["**/workflows/*.go", "!$test"]
          deny:
            - {pkg: guardsmith/internal/trial, desc: workflow code is deterministic}
            - {pkg: guardsmith/internal/store, desc: workflow code is deterministic}
            - {pkg: guardsmith/workers, desc: imports point down}
            - {pkg: guardsmith/internal/control, desc: imports point down}
formatters:
  enable:
    - gofmt
