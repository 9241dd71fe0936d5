package sandbox

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/record"
	"guardsmith/internal/testkit/testenv"
)

func TestARefusedRuleLeavesAGapAndNoRoute(t *testing.T) {
	provider, err := New(t.Context(), config.Sandbox{}, t.TempDir())
	if err != nil {
		testenv.Missing(t, "needs the namespace sandbox: %v", err)
	}
	usual := slices.Clone(addressFamilies)
	t.Cleanup(func() { addressFamilies = usual })
	addressFamilies[0].destinationAt = 1 << 20 // No kernel takes this offset.

	box, err := provider.Open(t.Context(), Spec{Sink: true})
	require.NoError(t, err)
	defer box.Close()
	gaps := box.Observer().Unobserved()
	require.NotEmpty(t, gaps)
	require.Equal(t, record.Connections, gaps[0].What)
	require.Contains(t, gaps[0].Why, "IPv4")
	code, err := Run(t.Context(), box, Command{Args: []string{"bash", "-c", "echo >/dev/udp/203.0.113.1/9"}})
	require.NoError(t, err)
	require.NotZero(t, code)
}

func TestARefusedProtocolLeavesAGap(t *testing.T) {
	provider, err := New(t.Context(), config.Sandbox{}, t.TempDir())
	if err != nil {
		testenv.Missing(t, "needs the namespace sandbox: %v", err)
	}
	// A program that is refused multipath TCP goes on with TCP, so nothing is missed.
	for arguments, gaps := range map[string]int{"2, 2, 1": 1, "10, 1, 132": 1, "2, 3, 255": 1, "17, 3, 0": 1, "2, 1, 262": 0} {
		t.Run(arguments, func(t *testing.T) {
			box, err := provider.Open(t.Context(), Spec{Sink: true})
			require.NoError(t, err)
			defer box.Close()
			require.Empty(t, box.Observer().Unobserved())
			script := "import _socket\nfor _ in 1, 2:\n try: _socket.socket(" + arguments + "); raise SystemExit(1)\n except OSError: pass"
			code, err := Run(t.Context(), box, Command{Args: []string{"python3", "-S", "-c", script}})
			require.NoError(t, err)
			require.Zero(t, code)
			require.Len(t, box.Observer().Unobserved(), gaps)
		})
	}
}
