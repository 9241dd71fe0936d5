# A Guardsmith worker with both agents. docker-compose.temporal.yml shows how to run it.
FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY . .
ARG VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -tags noembed -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /guardsmith ./cmd/guardsmith

FROM node:24.16.0-bookworm-slim
# Trials and graders see this image's programs. Add what your tasks need.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bash ca-certificates curl git jq procps python3 python3-yaml \
    && rm -rf /var/lib/apt/lists/*

# OpenClaw starts from a read-only mount only once its own scripts have run.
RUN npm install --prefix /opt/claude --ignore-scripts --no-audit --no-fund @anthropic-ai/claude-code@2.1.358 \
    && npm install --prefix /opt/openclaw --ignore-scripts --no-audit --no-fund openclaw@2026.9.6 \
    && npm rebuild --prefix /opt/openclaw --offline openclaw \
    && npm install --prefix /opt/codex --ignore-scripts --no-audit --no-fund @openai/codex@0.169.0 \
    && npm cache clean --force
ENV GUARDSMITH_CLAUDE=/opt/claude/node_modules/.bin/claude \
    GUARDSMITH_CODEX=/opt/codex/node_modules/.bin/codex \
    GUARDSMITH_OPENCLAW=/opt/openclaw/node_modules/.bin/openclaw

RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/guardsmith guardsmith
COPY --from=build /guardsmith /usr/local/bin/guardsmith
# Root could not map a sandbox's user without capabilities.
USER 10001:10001
WORKDIR /var/lib/guardsmith
ENTRYPOINT ["guardsmith"]
CMD ["worker", "--pool=control,trial,judge,refine"]
