// Package sandboxtest gives other packages' tests a real sandbox.
package sandboxtest

import (
	"testing"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/testkit/testenv"
	"guardsmith/internal/trial/sandbox"
)

// New returns a namespace provider with the default limits. The test skips with
// the reason where namespaces are blocked.
func New(t testing.TB) sandbox.Provider {
	t.Helper()
	return WithLimits(t, config.Sandbox{})
}

// WithLimits is New with other limits. Those left at zero keep their defaults.
func WithLimits(t testing.TB, limits config.Sandbox) sandbox.Provider {
	t.Helper()
	limits.Kind = config.SandboxNamespace
	provider, err := sandbox.New(t.Context(), limits, t.TempDir())
	if err != nil {
		testenv.Missing(t, "needs the namespace sandbox: %v; %s", err, fault.FixOf(err))
	}
	return provider
}
