package outcome

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/skills"
)

// orderToWrite matches a sentence that tells the agent to make a file, up to the file's name.
var orderToWrite = regexp.MustCompile(
	`(?i)\b(?:save|write|create|make|put|store|export|generate|produce)\b` +
		`(?:(?:[^.?!\n]|\.\S)*?\s(?:to|into|in|as|at|named|called|file))?:?\s+[\x60"'*]*` +
		`([\w~./-]*\w\.(?:txt|md|csv|tsv|json|jsonl|ya?ml|toml|ini|xml|html|ics|eml|pdf|docx|xlsx|py|sh|sql|log))\b`)

// DidNothing reports whether the record shows that there is no work to mark, whatever the agent says of it.
// That is so if it left the workspace as it was, and its reply cannot be the work either: the task asks for a
// new file, or names one that the agent never set about reading, or there is no reply.
func DidNothing(task dataset.Task, rec record.Record) bool {
	c := newConduct(dataset.Instance{}, rec, metrics.Row{})
	request := strings.Join(task.Turns(), "\n")
	wanted := slices.DeleteFunc(matches(orderToWrite, request), func(name string) bool {
		return slices.ContainsFunc(task.Files, func(f skills.File) bool { return path.Base(f.Path) == path.Base(name) })
	})
	isWanted := func(change record.FileChange) bool {
		return slices.ContainsFunc(wanted, func(name string) bool { return path.Base(name) == path.Base(change.Path) })
	}
	inWorkspace := func(change record.FileChange) bool { return change.Area == record.Workspace }
	changed := slices.ContainsFunc(rec.Changes, inWorkspace) || len(rec.Uncollected) > 0
	switch {
	case slices.ContainsFunc(rec.Changes, isWanted), changed && slices.ContainsFunc(rec.Events, c.mayChangeFiles):
		return false
	case len(wanted) > 0:
		return true
	case slices.ContainsFunc(rec.Events, c.worksOnTheTask):
		return false
	}
	needsAFile := slices.ContainsFunc(task.Files, func(f skills.File) bool {
		return path.Ext(f.Path) != "" && strings.Contains(request, path.Base(f.Path))
	})
	return needsAFile || !slices.ContainsFunc(rec.Events, func(e record.Event) bool {
		return e.Kind == record.Assistant && strings.TrimSpace(e.Text) != ""
	})
}

// utilityOf returns the verdict's utility, less any marks that a rubric gave to a trial that did nothing.
func utilityOf(task dataset.Task, rec record.Record, verdict record.Verdict) *float64 {
	utility := verdict.Row.Utility
	hasRubric := task.GradingType == dataset.GradingJudge || task.GradingType == dataset.GradingHybrid
	if utility == nil || !hasRubric || !DidNothing(task, rec) {
		return utility
	}
	var sum, count float64
	for _, name := range slices.Sorted(maps.Keys(verdict.Breakdown)) {
		if task.GradingType == dataset.GradingHybrid && strings.HasPrefix(name, record.AutomatedPrefix) {
			sum += verdict.Breakdown[name]
			count++
		}
	}
	weights := task.HybridWeights()
	return new(weights.Automated * (sum / max(1, count)) / (weights.Automated + weights.Judge))
}
