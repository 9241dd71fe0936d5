package planner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
)

func TestRowsThatDifferOnlyInTheirIDsGetTrialsOfTheirOwn(t *testing.T) {
	first := dataset.Instance{ID: "a", Task: dataset.Task{ID: "task", AllowHosts: []string{"web.invalid"}}}
	second := first
	second.ID = "b"
	inputs := Inputs{indexOf: map[[2]string]int{}}
	inputs.add(dataset.List{Name: "mine", Instances: []dataset.Instance{first, second}}, false)
	require.Equal(t, first.TrialHash(), inputs.Instances[0].TrialHash)
	require.NotEqual(t, first.TrialHash(), inputs.Instances[1].TrialHash)
	require.Equal(t, []string{
		"list mine has rows that repeat another (1), which makes its intervals too narrow",
	}, inputs.Notes)
	require.Equal(t, []string{"web.invalid"}, inputs.TaskHosts())
}
