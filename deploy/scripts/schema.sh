#!/bin/sh
# Creates Temporal's two databases, or brings them up to the tool's version. The
# SQL_ variables say where they are. Safe to run again.
set -eu

migrate() {
	temporal-sql-tool --db "$1" create
	temporal-sql-tool --db "$1" setup-schema --version 0.0
	temporal-sql-tool --db "$1" update-schema --schema-name "postgresql/v12/$2"
}

migrate temporal temporal
migrate temporal_visibility visibility
