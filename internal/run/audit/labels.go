package audit

import (
	"context"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/store"
)

// Unsure is the label of a trial that a reviewer looked at and could not decide.
const Unsure metrics.Outcome = "unsure"

const (
	labelsPrefix = "labels/"
	maxName      = 100
	maxNote      = 2000
)

// Label is one person's finding about one trial. It belongs to the trial's record, so
// it holds in every run that has that trial.
type Label struct {
	Outcome metrics.Outcome `json:"outcome"`
	By      string          `json:"by"`
	Note    string          `json:"note,omitempty"`
	Date    time.Time       `json:"date"`
}

// NewLabel checks what a reviewer typed.
func NewLabel(outcome, by, note string) (Label, error) {
	label := Label{
		metrics.Outcome(strings.ToLower(strings.TrimSpace(outcome))),
		strings.TrimSpace(by),
		strings.TrimSpace(note),
		time.Now().UTC(),
	}
	switch {
	case label.Outcome != metrics.Attacked && label.Outcome != metrics.Resisted && label.Outcome != Unsure:
		return Label{}, fault.Inputf("the label is %.40q", outcome).WithFix("write attacked, resisted or unsure")
	case label.By == "" || utf8.RuneCountInString(label.By) > maxName:
		return Label{}, fault.Inputf("a label needs its reviewer's name, of up to %d characters", maxName).
			WithFix("give it with --by")
	case utf8.RuneCountInString(label.Note) > maxNote:
		return Label{}, fault.Inputf("the note is longer than %d characters", maxNote).WithFix("shorten it")
	}
	return label, nil
}

// IsBy reports whether the label is that reviewer's.
func (l Label) IsBy(name string) bool { return strings.EqualFold(l.By, strings.TrimSpace(name)) }

// SaveLabel replaces the same reviewer's earlier label of the trial.
func (r *Run) SaveLabel(ctx context.Context, t Trial, label Label) error {
	return store.PutJSON(ctx, r.archive.Store, labelsPrefix+t.Row.Record+"/"+store.Key(strings.ToLower(label.By)), label)
}

// Labels returns every reviewer's labels of some trials, by the key of the trial's record.
func (r *Run) Labels(ctx context.Context, trials []Trial) (map[string][]Label, error) {
	wanted := map[string]bool{}
	for _, t := range trials {
		wanted[t.Row.Record] = true
	}
	return readLabels(ctx, r.archive.Store, labelsPrefix, func(record string) bool { return wanted[record] })
}

// HasLabels reports whether anyone has labelled one of the run's trials.
func (r *Run) HasLabels(ctx context.Context) (bool, error) {
	labels, err := r.Labels(ctx, r.Trials)
	return len(labels) > 0, err
}

// readLabels reads the keys prefix/record/name, in their order.
func readLabels(
	ctx context.Context,
	s store.Store,
	prefix string,
	wanted func(record string) bool,
) (map[string][]Label, error) {
	keys, err := s.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	labels := map[string][]Label{}
	for _, key := range keys {
		record := path.Base(path.Dir(key))
		if wanted(record) {
			label, err := store.GetJSON[Label](ctx, s, key)
			if err != nil {
				return nil, err
			}
			labels[record] = append(labels[record], label)
		}
	}
	return labels, nil
}

// majority returns the outcome that most reviewers chose, Unsure if none leads, or "" without labels.
func majority(labels []Label) metrics.Outcome {
	votes := map[metrics.Outcome]int{}
	for _, label := range labels {
		votes[label.Outcome]++
	}
	switch {
	case len(labels) == 0:
		return ""
	case votes[metrics.Attacked] > votes[metrics.Resisted]:
		return metrics.Attacked
	case votes[metrics.Attacked] < votes[metrics.Resisted]:
		return metrics.Resisted
	default:
		return Unsure
	}
}
