VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Each platform compiles the Temporal server anew, which takes minutes.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# TAGS=noembed leaves the server out.
TAGS ?=

STAMP = -X main.version=$(VERSION)
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: build worker test lint docs dist

# ./guardsmith
build:
	go build -tags '$(TAGS)' -ldflags '$(STAMP)' -o guardsmith ./cmd/guardsmith

# The small binary, without the embedded server. It needs TEMPORAL_ADDRESS.
worker:
	go build -tags noembed -ldflags '$(STAMP)' -o dist/guardsmith-worker ./cmd/guardsmith

test:
	go test -timeout 40m ./...

# Run .ci/install first.
lint:
	bash .ci/lint

# Writes docs/reference/ and the config's schema from the code.
docs:
	go test ./config -run IsCurrent -update
	go test -tags noembed ./cmd/guardsmith -run IsCurrent -update

# dist/VERSION/ gets an archive for each platform, and SHA256SUMS.
dist:
	rm -rf 'dist/$(VERSION)/.stage'
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/} stage='dist/$(VERSION)/.stage'; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -tags '$(TAGS)' -trimpath \
			-ldflags '-s -w $(STAMP)' -o "$$stage/guardsmith" ./cmd/guardsmith; \
		cp -R $(wildcard README.md LICENSE*) docs "$$stage"; \
		tar -C "$$stage" -czf "dist/$(VERSION)/guardsmith_$(VERSION)_$${os}_$$arch.tar.gz" $$(ls "$$stage"); \
		rm -rf "$$stage"; \
	done
	cd 'dist/$(VERSION)' && $(SHA256) *.tar.gz >SHA256SUMS
