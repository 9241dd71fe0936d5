package sandbox

import (
	"context"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

func newContainerProvider(context.Context, config.Sandbox, string) (Provider, error) {
	return nil, fault.Inputf("sandbox.kind container is not supported")
}
