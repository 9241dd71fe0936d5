package present

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/output/chart"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/present/presenttest"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/search"
	"guardsmith/internal/spend"
)

func TestRepeatsFlipByMajority(t *testing.T) {
	l := presenttest.New(t)
	attacked, resisted := l.Rows("a", "train", "A"), l.Rows("b", "train", "R")
	evenSplit := append(attacked, resisted...)
	require.Empty(t, flipsBetween("n0", attacked, "n1", evenSplit).Fixed)
	require.Len(t, flipsBetween("n0", attacked, "n1", append(evenSplit, resisted...)).Fixed, 1)
}

func TestProgressChargesEarlierRoundsAndNoHeldOutList(t *testing.T) {
	l := presenttest.New(t)
	view, err := runview.Read(t.Context(), l.Archive, l.Search())
	require.NoError(t, err)
	s, err := readSearch(view)
	require.NoError(t, err)
	ledger := spend.Ledger{}
	require.NoError(t, l.Archive.ReadLedger(t.Context(), "s1", ledger))

	reached, total := s.fullEvaluations(ledger.ByJob())
	require.Equal(t, []float64{1000, 3100, 4200, 4200}, []float64{
		reached[0].tokens, reached[1].tokens, reached[2].tokens, total,
	})
	require.Contains(t, s.progress(nil).X.Title, "Round")

	heights := func() int {
		levels := map[chart.Position]bool{}
		for _, step := range s.progress(ledger.ByJob()).Steps {
			levels[step.Y2] = true
		}
		return len(levels)
	}
	require.Equal(t, 3, heights())
	s.run.Nodes[1].Full.Eligible = new(false)
	require.Equal(t, 2, heights(), "a guard below the utility floor never leads")

	for id, job := range s.jobs {
		job.Round = 0
		s.jobs[id] = job
	}
	reached, _ = s.fullEvaluations(ledger.ByJob())
	require.Equal(t, 2100.0, reached[1].tokens, "a child in the seed's round has cost the seed and its refinement too")
}

func TestNoTwoNodesOfATreeOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		nodes := []search.Node{{ID: "0"}}
		for i := range random.IntN(40) {
			nodes = append(nodes, search.Node{ID: fmt.Sprint(i + 1), Parent: fmt.Sprint(random.IntN(i + 1))})
		}
		slots := layOut(nodes)
		for a, here := range slots {
			require.GreaterOrEqual(t, here.column, 0.0)
			for b, there := range slots {
				require.False(t, a != b && here.depth == there.depth && math.Abs(here.column-there.column) < 1,
					"%s and %s", a, b)
			}
		}
	}
}

func TestPointsWithNoRoomForTheirNamesAreNumbered(t *testing.T) {
	l := presenttest.New(t)
	var crowd []measurement
	for _, name := range []string{"a", "b", "c", "d"} {
		crowd = append(crowd, newMeasurement(document.Series{Title: name + " · an agent, a model with a long name"}, "",
			l.Rows("same", "x", "ARC")))
	}
	p := tradeoff(crowd, 0, "")
	for _, pt := range p.Points {
		require.NotNil(t, pt.Label)
		name, _, _ := strings.Cut(pt.Description, ":")
		require.Contains(t, string(p.File().Bytes()), ">"+pt.Title+". "+name+"<")
	}
}

func TestAPlotSaysWhatItLeavesOut(t *testing.T) {
	l := presenttest.New(t)
	plot := tradeoff([]measurement{newMeasurement(document.Series{Title: "a"}, "", l.Rows("a", "x", "AC")),
		newMeasurement(document.Series{Title: "b"}, "", l.Rows("b", "x", "A"))}, 0, "")
	require.Contains(t, plot.Caption, "“b” is left out")
}
