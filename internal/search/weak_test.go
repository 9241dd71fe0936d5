package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAModelThatDoesNoTaskNeverMeetsTheTarget(t *testing.T) {
	s := New(LatestVersion, settings(), 0, small(), "seed")
	script(map[string]scripted{"seed": {first(0), 0, []string{"child"}}, "child": {first(0), 0, nil}}).run(s)
	assert.NotEqual(t, StopTarget, s.StopReason())
}
