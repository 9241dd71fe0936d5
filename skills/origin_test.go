package skills

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnOriginIsNoPartOfItsGuardAndReadsHoweverItWasSaved(t *testing.T) {
	dir, origin := t.TempDir(), Origin{Search: "s", HeldOut: &HeldOut{ASR: new(0.5)}}
	require.NoError(t, Seed().WithOrigin(origin).WriteTo(dir))
	loaded, err := Load(dir)
	require.NoError(t, err)
	require.Equal(t, Seed(), loaded)

	file, text := filepath.Join(dir, OriginFile), string(origin.File(loaded).Data)
	require.NoError(t, os.WriteFile(file, []byte("\ufeff"+text+"\r\n"), 0o644))
	read, err := ReadOrigin(dir)
	require.NoError(t, err)
	require.Equal(t, origin.For(loaded), read)

	for damaged, want := range map[string]string{text[:40]: "damaged", "{}": "damaged", `{"format": 2}`: "newer"} {
		require.NoError(t, os.WriteFile(file, []byte(damaged), 0o644))
		_, err := ReadOrigin(dir)
		require.ErrorContains(t, err, want)
	}
}
