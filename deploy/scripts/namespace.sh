#!/bin/sh
# Creates TEMPORAL_NAMESPACE on the cluster at TEMPORAL_ADDRESS, with the search
# attributes that a search fills in. Safe to run again.
set -eu
export TEMPORAL_NAMESPACE="${TEMPORAL_NAMESPACE:-default}"

# A server opens its port before it answers, and takes seconds to notice a namespace.
patiently() {
	tries=1
	until "$@"; do
		[ $((tries += 1)) -le 60 ] || exit 1
		sleep 2
	done
}

ensure_namespace() {
	temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
		temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 30d
}

patiently ensure_namespace
patiently temporal operator search-attribute create \
	--name GuardsmithPhase --type Keyword \
	--name GuardsmithBestASR --type Double \
	--name GuardsmithTokens --type Int \
	--name GuardsmithNodes --type Int
