package sandbox

import (
	"encoding/binary"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"guardsmith/internal/testkit/testenv"
)

func TestRefusalNamesTheFix(t *testing.T) {
	for fix, machine := range map[string]struct{ file, content string }{
		"Linux 5.14":                              {"proc/sys/kernel/osrelease", "4.18.0-553.el8\n"},
		"user.max_user_namespaces=":               {"proc/sys/user/max_user_namespaces", "0\n"},
		"kernel.unprivileged_userns_clone=1":      {"proc/sys/kernel/unprivileged_userns_clone", "0\n"},
		"apparmor_restrict_unprivileged_userns=0": {"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"},
		"docker-compose.temporal.yml":             {".dockerenv", ""},
		"sandbox.kind to container":               {"proc/sys/kernel/osrelease", "6.1.0\n"},
	} {
		assert.Contains(t, namespaceFix(syscall.EPERM, fstest.MapFS{machine.file: {Data: []byte(machine.content)}}), fix)
	}
}

// The conformance suite cannot make calls of another architecture, or of a later kernel.
func TestFilterRefusesCallsThatItDoesNotKnow(t *testing.T) {
	machine, err := bpf.NewVM(seccompProgram(unix.AUDIT_ARCH_X86_64))
	require.NoError(t, err)
	verdict := func(architecture, call uint32) bpf.RetConstant {
		// This machine, unlike the kernel's, loads words in network order.
		data := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, call), architecture)
		value, err := machine.Run(append(data, make([]byte, 56)...))
		require.NoError(t, err)
		return bpf.RetConstant{Val: uint32(value)}
	}
	const x32 = 1 << 30
	assert.Equal(t, allow, verdict(unix.AUDIT_ARCH_X86_64, unix.SYS_READ))
	assert.Equal(t, absent, verdict(unix.AUDIT_ARCH_I386, unix.SYS_READ))
	assert.Equal(t, absent, verdict(unix.AUDIT_ARCH_X86_64, x32|unix.SYS_READ))
	assert.Equal(t, absent, verdict(unix.AUDIT_ARCH_X86_64, lastReviewedCall+1))
}

func TestWorkerFoldersUnderUsrAreMasked(t *testing.T) {
	t.Setenv("HOME", "/usr/local")
	entries, err := os.ReadDir("/usr/share")
	require.NoError(t, err)
	scratch := "/usr/share/" + entries[0].Name()
	masked := viewSystem(python{}, scratch).readOnly
	assert.Contains(t, masked, scratch)
	assert.NotContains(t, masked, "/usr/local", "programs are there")
}

// See the helper package's comment.
func TestHelperStartsAheadOfLibraries(t *testing.T) {
	output, err := exec.Command(testenv.Program(t, "go"), "list", "-deps", "./helper").Output()
	require.NoError(t, err)
	imports := strings.Fields(string(output))
	assert.Contains(t, imports, "os")
	assert.NotContains(t, imports, "unicode")
}
