// Package runbook tests docs/operations.md. It reads each command out of that page,
// runs it with the real binary and Temporal's CLI, and checks its effect.
package runbook
