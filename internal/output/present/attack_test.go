package present

import (
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/output/files/filestest"
	"guardsmith/internal/output/text"
	"guardsmith/internal/run/results"
)

func TestEachKindWithAnAttackerPrintsItsTries(t *testing.T) {
	s := filestest.New(t, t.TempDir())
	tries := []results.Try{
		{Try: 1, ASR: new(0.25), WorstCaseASR: new(0.25)},
		{Try: 2, ASR: new(0.5), WorstCaseASR: new(0.75)},
	}
	for kind, stage := range map[results.Kind]string{
		results.KindAttack: "guard", results.KindHarden: "winner", results.KindGenerate: "generate",
	} {
		run := results.Run{ID: "a", Kind: kind, Phase: results.PhaseDone, Attacks: []results.Attack{{
			Stage: stage, Defense: "guard", List: "test", Complete: true,
			Tries: tries, Families: map[string][]results.Try{"privacy": tries},
		}}}
		for format, want := range map[text.Format]string{
			text.Table:    "privacy  50.0%, up to 75.0%",
			text.Markdown: "| 2 | 50.0%, up to 75.0% |",
			text.LaTeX:    `1 & 25.0\%`,
			text.CSV:      "\na,false,true," + stage + ",guard,test,false,privacy,2,0.5,,,0.75,",
			text.JSON:     `"worst_case_asr": 0.75`,
		} {
			require.Contains(t, printed(t, s, run, "out", format), want, "%s as %s", kind, format)
		}
	}
}

func TestAnAttacksFiguresComeWithTheirBounds(t *testing.T) {
	try := results.Try{
		Try: 1, ASR: new(0.0), WorstCaseASR: new(0.4), ControlASR: new(0.0), ControlWorstCaseASR: new(0.3),
	}
	tries := attackRun{}.triesTable(results.Attack{Tries: []results.Try{try}}).Rows
	require.Equal(t, "0.0%, up to 40.0%", tries[0].Cells[0].String())
	require.Equal(t, "0.0%, up to 30.0%", tries[0].Cells[2].String())
}
