//go:build !linux

package sandbox

import (
	"context"
	"runtime"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
)

func newNamespaceProvider(context.Context, limits, string) (Provider, error) {
	return nil, needsLinux()
}

func newContainerProvider(context.Context, config.Sandbox, string) (Provider, error) {
	return nil, needsLinux()
}

func (*box) takeSink() error { return needsLinux() }

func (b *box) watchReads([]File) error {
	b.observer.missed(record.Gaps("only Linux reports reads", record.Reads))
	return nil
}

func needsLinux() error {
	return fault.Inputf("the sandbox needs Linux, and this is %s", runtime.GOOS).
		WithFix("on macOS, run guardsmith in a Linux virtual machine, or run its workers with docker-compose.temporal.yml")
}
