//go:build !linux

package sandbox

import (
	"context"
	"runtime"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

func newNamespaceProvider(context.Context, limits, string) (Provider, error) {
	return nil, needsLinux()
}

func newContainerProvider(context.Context, config.Sandbox, string) (Provider, error) {
	return nil, needsLinux()
}

func needsLinux() error {
	return fault.Inputf("the sandbox needs Linux, and this is %s", runtime.GOOS).
		WithFix("on macOS, run guardsmith in a Linux virtual machine, or run its workers with docker-compose.temporal.yml")
}
