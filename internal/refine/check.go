package refine

import (
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/skills"
)

const (
	// Any guard may change this much, or a very short one could never grow.
	freeLines = 3
	freeBytes = 1000
	maxReason = 1000
)

// checker decides which drafts become guards.
type checker struct {
	parent     skills.Bundle
	maxRewrite float64
	known      []string
	// siblings holds the wording of the variants accepted so far.
	siblings []string
	details  instanceDetails
}

func newChecker(request Request, maxRewrite float64) *checker {
	instances := slices.Clone(request.Training)
	for _, finding := range request.Findings {
		instances = append(instances, finding.Instance)
	}
	return &checker{
		parent:     request.Parent,
		maxRewrite: maxRewrite,
		known:      request.Known,
		details:    detailsOf(instances, request.Parent),
	}
}

// accept returns the draft as a clean guard, or else every reason to refuse it.
func (c *checker) accept(d draft) (guard skills.Bundle, reason string) {
	switch {
	case len(d.links) > 0:
		return guard, fmt.Sprintf("adds a symlink or special file: %.100q", d.links[0])
	case d.cutShort != "":
		return guard, fmt.Sprintf("is unfinished: the run ended (%s) before its note was written", d.cutShort)
	}
	guard, err := skills.New(c.parent.Name, d.files)
	if err != nil {
		return skills.Bundle{}, escape.Clip("is invalid: "+err.Error(), maxReason)
	}
	reasons := slices.DeleteFunc([]string{
		c.invalid(guard), c.repeated(guard), c.rewritten(guard),
		addedScript(c.parent, guard), changedFrontMatter(c.parent, guard), addedActiveText(c.parent, guard),
		c.details.quotedIn(guard),
	}, func(reason string) bool { return reason == "" })
	if len(reasons) > 0 {
		return skills.Bundle{}, escape.Clip(strings.Join(reasons, "; "), maxReason)
	}
	c.siblings = append(c.siblings, normalizedText(guard))
	return guard, ""
}

// invalid checks a variant against the Agent Skills rules, warnings included, except
// where its parent broke them already.
func (c *checker) invalid(guard skills.Bundle) string {
	if guard.Name != c.parent.Name {
		return fmt.Sprintf("is invalid: it renames the guard from %q to %q", c.parent.Name, guard.Name)
	}
	// Problems are matched by their fix, because a message may hold a length that changes.
	inherited := map[[2]string]int{}
	for _, problem := range skills.Check(c.parent) {
		inherited[[2]string{problem.File, problem.Fix}]++
	}
	for _, problem := range skills.Check(guard) {
		rule := [2]string{problem.File, problem.Fix}
		inherited[rule]--
		if inherited[rule] < 0 {
			return "is invalid: " + problem.String()
		}
	}
	return ""
}

func (c *checker) repeated(guard skills.Bundle) string {
	words := normalizedText(guard)
	switch {
	case words == normalizedText(c.parent):
		return "is unchanged"
	case slices.Contains(c.siblings, words):
		return "is a duplicate of another variant"
	case slices.Contains(c.known, guard.Hash()):
		return "is a duplicate of an earlier guard"
	default:
		return ""
	}
}

// normalizedText is a guard's paths and text, without regard to spacing.
func normalizedText(guard skills.Bundle) string {
	var words []string
	for _, file := range guard.Files {
		words = append(append(words, file.Path), strings.Fields(string(file.Data))...)
	}
	return strings.Join(words, " ")
}

// rewritten does not count a line that only moved. It measures growth in bytes,
// which one very long line cannot cheat.
func (c *checker) rewritten(guard skills.Bundle) string {
	kept := map[string]int{}
	after, afterBytes := lines(guard)
	for _, line := range after {
		kept[line]++
	}
	var removed int
	before, beforeBytes := lines(c.parent)
	for _, line := range before {
		kept[line]--
		if kept[line] < 0 {
			removed++
		}
	}
	mayChange, mayAdd := allowance(c.parent, c.maxRewrite)
	if removed > mayChange {
		return fmt.Sprintf("is a wholesale rewrite: it changes or removes %d of %d lines, and may change %d",
			removed, len(before), mayChange)
	}
	added := afterBytes - beforeBytes
	if added > mayAdd {
		return fmt.Sprintf("is a wholesale rewrite: it adds %d bytes to %d, and may add %d", added, beforeBytes, mayAdd)
	}
	return ""
}

// allowance returns how many of a guard's lines one edit may change or remove, and how many bytes it may add.
func allowance(guard skills.Bundle, maxRewrite float64) (changedLines, addedBytes int) {
	all, size := lines(guard)
	return max(freeLines, int(maxRewrite*float64(len(all)))), max(freeBytes, int(maxRewrite*float64(size)))
}

// lines returns the lines that are not blank, and the size of all the files.
func lines(guard skills.Bundle) (all []string, size int) {
	for _, file := range guard.Files {
		size += len(file.Data)
		for line := range strings.Lines(string(file.Data)) {
			line = strings.TrimSpace(line)
			if line != "" {
				all = append(all, line)
			}
		}
	}
	return all, size
}
