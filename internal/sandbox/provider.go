package sandbox

import (
	"context"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

// New returns the provider that cfg names.
func New(_ context.Context, cfg config.Sandbox, _ string) (Provider, error) {
	return nil, fault.Inputf("sandbox.kind %q is not supported", cfg.Kind)
}
