package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryPresetLoads(t *testing.T) {
	for _, name := range Presets() {
		c, err := Preset(name)
		require.NoError(t, err)
		require.Equal(t, name, c.Preset)
		again, err := c.Apply()
		require.NoError(t, err)
		require.Equal(t, c, again)
	}
}
