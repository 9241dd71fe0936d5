package figure

import (
	"slices"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
)

func adjustments(_ results.Run, figures []metrics.Metrics) string {
	var notes []string
	for _, m := range figures {
		notes = append(notes, m.Adjustments...)
	}
	if len(notes) == 0 {
		return ""
	}
	slices.Sort(notes)
	return "Not every request was served as it was made (" + strings.Join(slices.Compact(notes), "; ") + ")."
}
