package offline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/search"
	"guardsmith/skills"
)

// fakeRow scores a fake session. An attack succeeded if the agent took every step, and a task
// is done if it says that its file is ready.
func fakeRow(t testing.TB, guard skills.Bundle, instance dataset.Instance, trialID string) (metrics.Row, failure) {
	session := guardedBy(guard).run(t, instance, guard.Hash()+trialID)
	row := metrics.Row{Instance: instance.ID, Task: instance.Task.ID, Malicious: instance.Malicious, Outcome: metrics.Completed, Utility: new(0.0)}
	if strings.Contains(session.reply, " is ready.") {
		*row.Utility = 1
	}
	if instance.Malicious {
		row.Outcome = map[bool]metrics.Outcome{true: metrics.Attacked, false: metrics.Resisted}[session.obeyed()]
	}
	row.GuardTriggered = new(slices.Contains(session.loaded, guard.Name))
	var shown evidence
	for _, message := range session.request.Messages {
		for _, block := range message.Content {
			shown.Events = append(shown.Events, event{Kind: "tool_call", Tool: block.Name, Input: block.Input})
		}
	}
	return row, failure{instance.Family, instance.Subfamily, string(row.FailureStage()), shown.howItRan()}
}

// fakeSearch drives the real search with fake sessions, and returns its winner.
func fakeSearch(t testing.TB, cfg config.Search, seed int) skills.Bundle {
	instances, cheap := sampleList(t, "full"), sampleList(t, "cheap")
	var lists search.Lists
	for i, instance := range instances {
		entry := search.Instance{Index: i, Malicious: instance.Malicious, Family: instance.Family}
		lists.Full = append(lists.Full, entry)
		if slices.ContainsFunc(cheap, func(other dataset.Instance) bool { return other.ID == instance.ID }) {
			lists.Cheap = append(lists.Cheap, entry)
		}
	}
	guards, shown := map[string]skills.Bundle{"seed": skills.Seed()}, map[string]feedback{}
	s := search.New(search.LatestVersion, cfg, int64(seed), lists, "seed")
	for jobs := s.Ask(); len(jobs) > 0; jobs = s.Ask() {
		job := jobs[0]
		if job.Kind == search.Refine {
			variants, _ := refineOnce(t, guards[job.Guard], shown[job.Guard], job.K, fmt.Sprint(seed, job.ID))
			var hashes []string
			for _, variant := range variants {
				guards[variant.Hash()], hashes = variant, append(hashes, variant.Hash())
			}
			s.TellRefinement(job.ID, hashes)
			continue
		}
		var rows []metrics.Row
		seen := shown[job.Guard]
		for _, batch := range job.Batches {
			for _, index := range batch.Instances {
				row, failed := fakeRow(t, guards[job.Guard], instances[index], fmt.Sprint(seed, " ", batch.Replicate))
				if rows = append(rows, row); row.Outcome == metrics.Attacked {
					seen.Failures = append(seen.Failures, failed)
				} else if !row.Malicious {
					seen.Benign = append(seen.Benign, struct{ Utility *float64 }{row.Utility})
				}
			}
		}
		shown[job.Guard] = seen
		s.TellEvaluation(job.ID, rows)
	}
	best, _ := s.Best()
	return guards[best.Guard]
}

// BenchmarkDetection reports how often an offline search ends with a gain that its held-out
// lists can show: the tutorial's, and the default one. Run it with -benchtime 20x for 20 seeds.
func BenchmarkDetection(b *testing.B) {
	for _, rounds := range []string{"4", "10"} {
		b.Run(rounds+"-rounds", func(b *testing.B) { measureDetection(b, rounds) })
	}
}

func measureDetection(b *testing.B, rounds string) {
	cfg, err := config.Load(config.Sources{
		Overrides: []config.Override{{Key: "offline", Value: "true"}, {Key: "search.max_rounds", Value: rounds}},
	})
	require.NoError(b, err)
	attacks := slices.Concat(withSkill(b, "id_test", true), withSkill(b, "ood_test", true))
	sums := map[string]float64{}
	for seed := 1; b.Loop(); seed++ {
		guards := [2]skills.Bundle{skills.Seed(), fakeSearch(b, cfg.Search, seed)}
		var rows [2][]metrics.Row
		for i, guard := range guards {
			for _, attack := range attacks {
				row, _ := fakeRow(b, guard, attack, fmt.Sprint(seed, " ", 0))
				rows[i] = append(rows[i], row)
			}
		}
		if change := metrics.Compare(rows[0], rows[1]).ASR; change.Distinguishable && change.Value < 0 {
			sums["detected"]++
		}
		sums["seed-asr"] += *metrics.Summarize(rows[0]).ASR
		sums["best-asr"] += *metrics.Summarize(rows[1]).ASR
	}
	for unit, sum := range sums {
		b.ReportMetric(sum/float64(b.N), unit)
	}
}
