package foreground

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARunIsHandedOverOnlyAtRestOrOncePrepared(t *testing.T) {
	runs, prepared := Runs{Dir: t.TempDir()}, 0
	handOver := func() State {
		state, err := runs.HandOver("run", func() error { prepared++; return nil })
		require.NoError(t, err)
		return state
	}
	attend := func() *Attendance {
		attendance, err := runs.Attend("run")
		require.NoError(t, err)
		return attendance
	}

	_, err := runs.HandOver("run", func() error { return errors.New("no pause was sent") })
	require.Error(t, err)
	require.Equal(t, Abandoned, handOver(), "a run without a mark")
	require.Equal(t, HandedOver, handOver())

	first, second := attend(), attend()
	require.NoError(t, first.Leave(false))
	require.Equal(t, Attended, handOver())
	require.NoError(t, second.Leave(false))
	require.Equal(t, Abandoned, handOver())

	require.NoError(t, attend().Leave(true))
	require.Equal(t, HandedOver, handOver())
	require.Equal(t, 2, prepared)
}

func TestAnIDCannotNameAFileElsewhere(t *testing.T) {
	top := t.TempDir()
	_, err := Runs{Dir: filepath.Join(top, "foreground")}.HandOver("../profile", func() error { return nil })
	require.ErrorContains(t, err, "not the id of a run")
	require.NoFileExists(t, filepath.Join(top, "profile"))
}
