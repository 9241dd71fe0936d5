package files

import (
	"context"
	"slices"

	"guardsmith/internal/run/results"
	"guardsmith/internal/run/runview"
	"guardsmith/internal/vet"
)

// Vetting is a vetting, as result.json holds it.
type Vetting struct {
	Header
	// Counts leaves out the accepted findings.
	Counts map[vet.Severity]int `json:"counts"`
	Skills []vet.Skill          `json:"skills"`
}

// VettingOf gathers a vetting's findings.
func VettingOf(view *runview.View, report vet.Report) Vetting {
	header := HeaderOf(view.Run)
	header.Complete = header.Complete && len(report.Gaps()) == 0
	header.Cautions = slices.Concat(report.Gaps(), report.Cautions(), header.Cautions)
	header.JudgeModel = ""
	if view.Plan.CallsNoModel() {
		header.Agent, header.Model = "", ""
	}
	counts := map[vet.Severity]int{}
	for _, severity := range []vet.Severity{vet.High, vet.Medium, vet.Low} {
		counts[severity] = report.Count(severity)
	}
	return Vetting{header, counts, report.Skills}
}

func writeVetting(ctx context.Context, archive results.Archive, view *runview.View, dir folder) error {
	report, err := vet.Read(ctx, archive, view)
	if err != nil {
		return err
	}
	return dir.putJSON(resultFile, VettingOf(view, report))
}
