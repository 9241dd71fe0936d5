package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/freshness"
	"guardsmith/internal/run/results"
)

// checkAge doubts stale trials, and those whose age nothing shows.
func (h *hearing) checkAge(ctx context.Context, archive results.Archive, contests []contest) (*Age, error) {
	var stamps []freshness.Stamp
	var configs []config.Config
	lost := 0
	read := func(cfg config.Config, keys []string) error {
		if len(keys) > 0 && !slices.ContainsFunc(configs, func(c config.Config) bool { return results.SameAgent(c, cfg) }) {
			configs = append(configs, cfg)
		}
		found, err := freshness.Read(ctx, archive, cfg, keys)
		stamps, lost = append(stamps, found...), lost+len(keys)-len(found)
		return err
	}
	for _, c := range contests {
		if err := read(c.old, freshness.Keys(c.trials.Old)); err != nil {
			return nil, err
		}
		if err := read(c.new, freshness.Keys(c.trials.New, c.trials.Undefended)); err != nil {
			return nil, err
		}
	}
	rule, err := h.terms.Freshness(ctx, archive, configs)
	if err != nil {
		return nil, err
	}
	runAgain := "run the command that began this run again, which runs stale trials anew"
	if !h.buysControl {
		runAgain = "use `guardsmith gate`, which runs stale trials anew, or evaluate both with a new --first-replicate"
	}
	stale := rule.Stale(stamps)
	switch {
	case stale != nil:
		h.doubts = append(h.doubts, doubt{why: h.terms.DescribeStale(*stale), wouldSettle: runAgain, voids: true})
	case lost > 0 || len(stamps) == 0 && len(contests) > 0:
		h.doubts = append(h.doubts, doubt{
			why: "the store lacks records of the trials, so their age is unknown", wouldSettle: finishTheRun,
		})
	}
	answers := slices.Concat(rule.Witnesses, stamps)
	isCurrent := func(s freshness.Stamp) bool { return s.AnsweredSince(h.terms.Began, answers) }
	for _, unanswered := range h.terms.Unanswered {
		if !isCurrent(unanswered.Greeting) {
			h.doubts = append(h.doubts, doubt{
				why: fmt.Sprintf("the model %s did not answer, so it may have changed since the stored trials: %v",
					unanswered.Greeting.Asked, unanswered.Err),
				wouldSettle: "run the same command again once the model answers",
			})
		}
	}
	age := ageOf(stamps)
	if age != nil {
		age.Current = !slices.ContainsFunc(configs, func(cfg config.Config) bool {
			return !isCurrent(freshness.StampOf(cfg, "", time.Time{}))
		})
	}
	return age, nil
}

// DescribeStale says why some trials do not count.
func (t Terms) DescribeStale(s freshness.Staleness) string {
	if s.NowAnswers != "" {
		return fmt.Sprintf(
			"the model %s was %s in a stored trial, and is now %s",
			s.Trial.Asked,
			s.Trial.Answered,
			s.NowAnswers,
		)
	}
	return fmt.Sprintf(
		"a stored trial is %s old, and --max-age is %s",
		span(t.Began.Sub(s.Trial.Date)),
		span(t.MaxAge.Std()),
	)
}

func ageOf(stamps []freshness.Stamp) *Age {
	if len(stamps) == 0 {
		return nil
	}
	byDate := func(a, b freshness.Stamp) int { return a.Date.Compare(b.Date) }
	age := &Age{
		Oldest: slices.MinFunc(stamps, byDate).Date,
		Newest: slices.MaxFunc(stamps, byDate).Date,
		Models: []string{},
	}
	age.OldestSeconds = time.Since(age.Oldest).Round(time.Second).Seconds()
	for _, stamp := range stamps {
		if stamp.Answered != "" && !slices.Contains(age.Models, stamp.Answered) {
			age.Models = append(age.Models, stamp.Answered)
		}
	}
	slices.Sort(age.Models)
	return age
}

// String is a sentence.
func (a Age) String() string {
	text := fmt.Sprintf("The oldest trial is %s old, from %s",
		span(time.Duration(a.OldestSeconds)*time.Second), a.Oldest.UTC().Format("2006-01-02 15:04 UTC"))
	if len(a.Models) > 0 {
		text += ". The model that answered is " + strings.Join(a.Models, " or ")
	}
	if !a.Current {
		text += ". This command did not learn whether the model behind the name has changed since"
	}
	return text + "."
}

// span writes a length of time in its largest unit of which it has two.
func span(d time.Duration) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}} {
		if d >= 2*unit.length {
			return figure.Count(int(d/unit.length), unit.name)
		}
	}
	return figure.Count(int(d.Seconds()), "second")
}
