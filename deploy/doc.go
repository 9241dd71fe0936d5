// Package deploy holds the files that docker-compose.temporal.yml mounts. Its tests
// keep that file, the Dockerfile and .ci/install true to the code.
package deploy
