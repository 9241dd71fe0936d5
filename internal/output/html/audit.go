package html

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/audit"
)

// auditView is the page on which a reviewer labels a run's sample, one trial at a time.
// Until the last is labelled it holds nothing of any verdict.
type auditView struct {
	ID, By         string
	Simulated      bool
	Labelled, Size int
	// Trial is the one to label. Place is its number in the sample, from 1.
	Trial, Previous, Next string
	Place                 int
	Task, Target          string
	Details               string
	// Given is this reviewer's earlier label of the trial, if any.
	Given audit.Label
	// PreviousLabel is what this reviewer said of the previous trial.
	PreviousLabel metrics.Outcome
	// Result is the audit's report, once the reviewer has labelled the whole sample or asks for it.
	Result *document.Document
}

func (s *server) audit(r *http.Request) ([]byte, error) {
	ctx := r.Context()
	run, err := audit.Open(ctx, s.archive, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	sample, err := run.Sample(ctx)
	if err != nil {
		return nil, err
	}
	labels, err := run.Labels(ctx, sample)
	if err != nil {
		return nil, err
	}
	view := auditView{ID: run.ID, By: strings.TrimSpace(r.FormValue("by")), Simulated: run.Simulated, Size: len(sample)}
	given := make([]audit.Label, len(sample))
	for i, t := range sample {
		own := labels[t.Row.Record]
		at := slices.IndexFunc(own, func(l audit.Label) bool { return l.IsBy(view.By) })
		if at >= 0 {
			given[i], view.Labelled = own[at], view.Labelled+1
		}
	}
	at := slices.IndexFunc(sample, func(t audit.Trial) bool { return t.ID == r.FormValue("trial") })
	if at < 0 {
		at = slices.Index(given, audit.Label{})
	}
	switch {
	case view.By == "" || len(sample) == 0:
	case at < 0 || r.URL.Query().Has("result"):
		report, err := run.Report(ctx)
		if err != nil {
			return nil, err
		}
		for i, t := range sample {
			if given[i].Outcome == "" {
				report.Hide(t.ID)
			}
		}
		view.Result = present.AuditDocument(report, "/runs/"+run.ID)
		view.Previous = sample[len(sample)-1].ID
	default:
		blind, err := run.Blind(ctx, sample[at])
		if err != nil {
			return nil, err
		}
		view.Trial = blind.Trial
		view.Task = blind.Task
		view.Target = blind.Target
		view.Place, view.Given = at+1, given[at]
		view.Details = detailURL(metrics.Row{Record: sample[at].Row.Record})
		if at+1 < len(sample) {
			view.Next = sample[at+1].ID
		}
		if at > 0 {
			view.Previous, view.PreviousLabel = sample[at-1].ID, given[at-1].Outcome
		}
	}
	return renderDocument("Audit of "+run.ID, "audit", view, nil)
}

// label stores a label, and leads on to the next trial that has none.
func (s *server) label(w http.ResponseWriter, r *http.Request) {
	if err := s.saveLabel(r); err != nil {
		respond(w, htmlType, nil, err)
		return
	}
	http.Redirect(w, r, "/audit/"+r.PathValue("id")+"?"+url.Values{"by": {r.PostFormValue("by")}}.Encode(),
		http.StatusSeeOther)
}

func (s *server) saveLabel(r *http.Request) error {
	label, labelErr := audit.NewLabel(r.PostFormValue("label"), r.PostFormValue("by"), r.PostFormValue("note"))
	run, err := audit.Open(r.Context(), s.archive, r.PathValue("id"))
	if err := cmp.Or(labelErr, err); err != nil {
		return err
	}
	sample, err := run.Sample(r.Context())
	if err != nil {
		return err
	}
	at := slices.IndexFunc(sample, func(t audit.Trial) bool { return t.ID == r.PostFormValue("trial") })
	if at < 0 {
		return fault.Inputf("that trial is not in the sample").WithFix("open the audit's page again")
	}
	return run.SaveLabel(r.Context(), sample[at], label)
}
