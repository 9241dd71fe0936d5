package sandbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/internal/trial/sandbox"
)

func testRegularFiles(t *testing.T, s subject) {
	box := s.open(t, sandbox.Spec{ReadOnly: []sandbox.Folder{guardFolder}})
	workspace := box.Path(sandbox.Workspace)
	require.NoError(t, box.WriteFile(t.Context(), workspace+"/new/a", []byte("a longer text")))
	require.NoError(t, box.WriteFile(t.Context(), workspace+"/new/a", []byte("text")))
	assert.Equal(
		t,
		"text",
		shell(t, box, "cat new/a; echo more >>new/a; mkfifo pipe; ln -s /proc proc; ln -s /proc/self/environ link"),
	)
	data, err := box.ReadFile(t.Context(), workspace+"/new/a", 6)
	require.NoError(t, err)
	assert.Equal(t, "textmo", string(data))

	for _, name := range []string{"/new", "/pipe", "/link", "/proc/self/environ", "/../proc/self/environ", "s/a"} {
		_, err := box.ReadFile(t.Context(), workspace+name, 100)
		assert.ErrorIs(t, err, sandbox.ErrDeclined, name)
		assert.ErrorIs(t, box.WriteFile(t.Context(), workspace+name, nil), sandbox.ErrDeclined, name)
	}
	if s.Kind() != config.SandboxNone {
		guard := box.Path(sandbox.Home) + "/" + guardFolder.Path + "/SKILL.md"
		assert.ErrorIs(t, box.WriteFile(t.Context(), guard, nil), sandbox.ErrDeclined)
		shell(t, box, "chmod 0 new/a")
		_, err = box.ReadFile(t.Context(), workspace+"/new/a", 100)
		assert.ErrorIs(t, err, sandbox.ErrDeclined, "the helper has more rights than a command")
	}
}
