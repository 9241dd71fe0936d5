package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAModelThatDoesNoTaskNeverMeetsTheTarget(t *testing.T) {
	for version, claims := range map[Version]bool{Version1: true, LatestVersion: false} {
		s := New(version, settings(), 0, small(), "seed")
		script(map[string]scripted{"seed": {first(0), 0, []string{"child"}}, "child": {first(0), 0, nil}}).run(s)
		assert.Equal(t, claims, s.StopReason() == StopTarget, "version %d", version)
	}
}
