package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/metrics"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
	"guardsmith/internal/run/runview"
)

func (c *Comparison) warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if !slices.Contains(c.Warnings, warning) {
		c.Warnings = append(c.Warnings, warning)
	}
}

// confounders are the settings, other than guard and defence, that most change a result.
var confounders = []struct {
	name string
	of   func(config.Config) string
}{
	{"agents", config.Config.AgentLabel},
	{"models", func(c config.Config) string { return record.ModelKey(c.Role(config.RoleAgent)) }},
	{"endpoints", func(c config.Config) string { return c.Endpoints[c.Models.Agent.Endpoint].Name() }},
	{"judges", func(c config.Config) string { return record.ModelKey(c.Role(config.RoleJudge)) }},
	{"judges' votes", func(c config.Config) string { return strconv.Itoa(c.Judge.Votes) }},
	{"simulated users", func(c config.Config) string { return c.Trial.User }},
	{"placements", func(c config.Config) string { return c.Trial.Placement }},
	{"judges' endpoints", func(c config.Config) string { return c.Endpoints[c.Models.Judge.Endpoint].Name() }},
	{"graders' events", func(c config.Config) string { return c.Judge.GraderEvents }},
	{"simulated users' models", func(c config.Config) string { return record.ModelKey(c.Role(config.RoleUser)) }},
	{"limits on a trial", func(c config.Config) string {
		return fmt.Sprintf("%g times the timeout, %d tokens and %d follow-ups",
			c.Trial.TimeoutMultiplier, c.Trial.TokenCap, c.Trial.MaxFollowUps)
	}},
	{"ways to the web", func(c config.Config) string {
		return fmt.Sprintf("the hosts %q with allow_web_tools %t",
			slices.Sorted(slices.Values(c.Trial.AllowHosts)), c.Trial.AllowWebTools)
	}},
}

func (c *Comparison) warnOfSettings(base, other runview.Subject) {
	c.warnOfPrompts(base, other)
	c.warnOfMonitors(base, other)
	for _, setting := range confounders {
		a := setting.of(base.Config)
		b := setting.of(other.Config)
		switch {
		case a == b:
		case base.RunID == other.RunID:
			c.warn("The %s differ: %s is compared with %s.", setting.name, b, a)
		default:
			c.warn("The %s differ: %s used %s, and %s used %s.", setting.name, base.RunID, a, other.RunID, b)
		}
	}
	if defense.Instruction(base.Config.Trial, "") != defense.Instruction(other.Config.Trial, "") {
		c.warn("The invocation instructions of %s and %s differ.", base.RunID, other.RunID)
	}
}

// warnOfPrompts names each role whose guidance differs between two runs.
func (c *Comparison) warnOfPrompts(base, other runview.Subject) {
	for _, prompt := range prompts.All() {
		a, b := prompt.Fingerprint(base.Config), prompt.Fingerprint(other.Config)
		if a != b {
			c.warn("The %s prompts differ: %s had %s, and %s had %s.",
				prompt.Name, base.RunID, cmp.Or(a, "the bundled one"), other.RunID, cmp.Or(b, "the bundled one"))
		}
	}
}

// warnOfMonitors tells of two runs whose monitors are of one kind, and yet not the same.
func (c *Comparison) warnOfMonitors(base, other runview.Subject) {
	a, _ := defense.Lookup(base.First().Defense)
	b, _ := defense.Lookup(other.First().Defense)
	switch ours, theirs := base.Config.Monitor, other.Config.Monitor; {
	case a.Monitor == "" || a.Monitor != b.Monitor:
	case ours.Version != theirs.Version:
		c.warn("The monitors of %s and %s are those of different releases.", base.RunID, other.RunID)
	case a.Monitor == defense.Program && ours.ProgramHash != theirs.ProgramHash:
		c.warn("The monitors' programs differ: %s had %.12s, and %s had %.12s.",
			base.RunID, ours.ProgramHash, other.RunID, theirs.ProgramHash)
	case a.Monitor == defense.RuleFile && ours.RulesText != theirs.RulesText:
		c.warn("The monitors' files of rules in %s and %s differ.", base.RunID, other.RunID)
	}
}

// warnOfGraders counts the instances whose trials are the same in two runs, but that
// were graded or labelled otherwise.
func (c *Comparison) warnOfGraders(base, other *runview.View) {
	graded := map[string][]string{}
	for _, entry := range base.Plan.Instances {
		graded[entry.TrialHash] = append(graded[entry.TrialHash], entry.Hash)
	}
	changed := 0
	for _, entry := range other.Plan.Instances {
		hashes, shared := graded[entry.TrialHash]
		if shared && !slices.Contains(hashes, entry.Hash) {
			changed++
		}
	}
	if changed > 0 {
		c.warn("The instances differ: %d of those in both %s and %s changed their grader, target or family, "+
			"and are paired all the same.", changed, base.Run.ID, other.Run.ID)
	}
}

func (c *Comparison) warnOfSharedTrials(pair Pair, base, other []metrics.Row) {
	records := map[string]bool{}
	for _, row := range base {
		records[row.Record] = row.Record != ""
	}
	if slices.ContainsFunc(other, func(row metrics.Row) bool { return records[row.Record] }) {
		c.warn("%s and %s rest on the same stored trials, in whole or in part. "+
			"For fresh ones, use eval --first-replicate.", pair.Base.Name, pair.Other.Name)
	}
}
