package text

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/output/document"
)

func TestColourNeedsATerminalAndConsent(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	require.NoError(t, err)
	defer terminal.Close()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer file.Close()

	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.Contains(t, painterFor(terminal).paint(document.Bad, "x"), "\x1b[")
	assert.Equal(t, "x", painterFor(file).paint(document.Bad, "x"))
	t.Setenv("NO_COLOR", "yes")
	assert.Equal(t, "x", painterFor(terminal).paint(document.Bad, "x"))
}
