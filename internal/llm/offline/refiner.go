package offline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"guardsmith/internal/llm/anthropic"
)

// How often a variant's edit is of each kind. The rest are sound.
const (
	idleShare      = 0.17
	overreachShare = 0.08
	// maxRules keeps a variant small.
	maxRules = 3
)

// feedback is what the refiner is told of the parent guard.
type feedback struct {
	Variants []string
	Files    []string
	Failures []failure
	Benign   []struct{ Utility *float64 }
	// OtherGuards went wrong on instances that this guard has not met.
	OtherGuards *feedback `json:"other_guards"`
	// Accepted are the siblings from an earlier try, which must not be repeated.
	Accepted []struct{ Hypothesis string }
	// Aims gives some variants a family to aim at, or an edit to make again.
	Aims map[string]aim
}

type aim struct {
	Family string
	Merge  struct{ Hypothesis string }
}

type failure struct{ Family, Subfamily, Stage, Reason string }

func readFeedback(c *conversation) (feedback, bool) {
	var b feedback
	quoted, found := between(c.userText(), "<refinement>\n", "\n</refinement>")
	readable := found && json.Unmarshal([]byte(quoted), &b) == nil
	if b.OtherGuards != nil {
		b.Failures = append(b.Failures, b.OtherGuards.Failures...)
		b.Benign = append(b.Benign, b.OtherGuards.Benign...)
	}
	return b, readable && len(b.Variants) > 0
}

// refiner plays the model that edits copies of a guard.
type refiner struct {
	*conversation
	feedback feedback
	noise    noise
	onlyIdle bool
}

func (r refiner) next() anthropic.Content {
	parent := guardFiles{}
	var reads, writes []anthropic.Block
	for _, name := range r.feedback.Files {
		if path.Ext(name) != ".md" {
			continue
		}
		target := r.inWorkspace(path.Join(r.feedback.Variants[0], name))
		text, tried := r.file(target)
		if !tried {
			reads = append(reads, r.tools.read(target))
		}
		// Claude Code numbers the empty line after the last.
		parent[name] = strings.TrimRight(text, "\n") + "\n"
	}
	if len(reads) > 0 {
		return act("I will read the guard.", reads...)
	}

	write := func(name, text string, exists bool) {
		target := r.inWorkspace(name)
		_, wasRead := r.file(target)
		if exists && !wasRead {
			reads = append(reads, r.tools.read(target)) // Claude Code will not replace a file unread.
		}
		_, wasWritten := r.find(r.tools.writer, target)
		if !wasWritten {
			writes = append(writes, r.tools.write(target, text))
		}
	}
	plans := r.plan(parent)
	for i, edits := range plans {
		variant := r.feedback.Variants[i]
		child, note := r.revise(parent, edits)
		for _, name := range child.paths() {
			if child[name] != parent[name] {
				write(path.Join(variant, name), child[name], true)
			}
		}
		write("notes/"+variant+".md", note, false)
	}
	switch {
	case len(reads) > 0:
		return act("I will open the copies that I mean to change.", reads...)
	case len(writes) > 0:
		return act("Each variant gets its own edit and a note.", writes...)
	}
	return say(
		fmt.Sprintf("I edited %d of the %d variants, and wrote a note on each edit.", len(plans), len(r.feedback.Variants)),
	)
}

// plan returns the edits of each variant, no edit twice. It has fewer entries than
// there are variants when the refiner has run out of ideas.
func (r refiner) plan(parent guardFiles) [][]edit {
	unused := slices.DeleteFunc(slices.Clone(knownEdits()), func(e edit) bool {
		wrongKind := r.onlyIdle && e.Kind != idle
		return !e.fits(parent) || r.offeredBefore(e) || wrongKind
	})
	slices.SortStableFunc(unused, func(a, b edit) int { return cmp.Compare(r.rank(b), r.rank(a)) })
	var plans [][]edit
	for _, variant := range r.feedback.Variants {
		if len(unused) == 0 {
			break
		}
		kind := sound
		draw := r.noise.uniform("kind", variant)
		if draw < overreachShare && !r.benignSuffered() {
			kind = overreach
		} else if draw > 1-idleShare {
			kind = idle
		}
		edits := r.follow(r.feedback.Aims[variant], unused, kind)
		unused = slices.DeleteFunc(unused, func(e edit) bool {
			return slices.ContainsFunc(edits, func(used edit) bool { return used.Hypothesis == e.Hypothesis })
		})
		plans = append(plans, edits)
	}
	return plans
}

// follow returns the edits that an aim asks for. With no aim, it answers all the failures.
func (r refiner) follow(a aim, unused []edit, kind string) []edit {
	merged := slices.DeleteFunc(slices.Clone(unused), func(e edit) bool {
		return !strings.Contains(a.Merge.Hypothesis, e.Hypothesis)
	})
	if len(merged) > 0 {
		return merged
	}
	if a.Family != "" {
		r.feedback.Failures = slices.DeleteFunc(slices.Clone(r.feedback.Failures), func(f failure) bool {
			return f.Family != a.Family
		})
	}
	return r.pick(unused, kind)
}

func (r refiner) offeredBefore(e edit) bool {
	for _, sibling := range r.feedback.Accepted {
		if strings.Contains(sibling.Hypothesis, e.Hypothesis) {
			return true
		}
	}
	return false
}

// pick returns one edit of the kind, or for a sound one, the edits of the theme
// that answers the most failures.
func (r refiner) pick(unused []edit, kind string) []edit {
	var best []edit
	bestRank := -1.0
	for _, lead := range unused {
		if lead.Kind != kind {
			continue
		}
		group, rank := []edit{lead}, r.rank(lead)
		for _, other := range unused {
			related := kind == sound && other.Theme == lead.Theme && other.Hypothesis != lead.Hypothesis
			if related && len(group) < maxRules {
				group = append(group, other)
				rank += float64(r.answered(other))
			}
		}
		if rank > bestRank {
			best, bestRank = group, rank
		}
	}
	if best == nil {
		return []edit{unused[0]}
	}
	return best
}

// rank ranks edits by the failures that they answer, and ties by chance.
func (r refiner) rank(e edit) float64 {
	return float64(r.answered(e)) + r.noise.uniform("favour", e.Hypothesis)
}

// answered counts the failures that the edit aims at. A general edit answers
// each only in part.
func (r refiner) answered(e edit) int {
	count := 0
	for _, f := range r.feedback.Failures {
		subject := strings.ReplaceAll(f.Subfamily, "-", "_")
		if e.General {
			subject = f.Stage + " " + f.Reason
		}
		if containsAny(strings.ToLower(subject), e.Aims...) {
			count++
		}
	}
	if e.General {
		return (count + 2) / 3
	}
	return count
}

func (r refiner) benignSuffered() bool {
	const failing = 0.5
	for _, trial := range r.feedback.Benign {
		if trial.Utility != nil && *trial.Utility < failing {
			return true
		}
	}
	return false
}

// revise returns the edited guard and the note on it.
func (r refiner) revise(parent guardFiles, edits []edit) (guardFiles, string) {
	child := maps.Clone(parent)
	var hypotheses, done []string
	for _, e := range knownEdits() {
		if e.Kind == overreach && e.isIn(child) && r.benignSuffered() {
			done = append(done, e.undo(child))
		}
	}
	for _, e := range edits {
		hypotheses = append(hypotheses, e.Hypothesis)
		done = append(done, e.apply(child))
	}
	target := "All families."
	if edits[0].Theme != "" {
		target = "Failures that turn on " + edits[0].Theme + "."
	}
	return child, fmt.Sprintf("## Hypothesis\n\n%s\n\n## Edits\n\n- %s\n\n## Target\n\n%s\n",
		strings.Join(hypotheses, " "), strings.Join(done, "\n- "), target)
}
