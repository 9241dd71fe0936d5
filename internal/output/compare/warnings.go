package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
)

func (c *Comparison) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(c.Warnings, warning) {
		c.Warnings = append(c.Warnings, warning)
	}
}

// confounders are the settings, other than guard and defence, that most change a result.
var confounders = []struct {
	name string
	of   func(config.Config) string
}{
	{"agents", func(c config.Config) string { return strings.TrimSpace(c.Agent.Name + " " + c.Agent.Version) }},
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
		return fmt.Sprintf("%g times the timeout, %d tokens and %d follow-ups", c.Trial.TimeoutMultiplier, c.Trial.TokenCap, c.Trial.MaxFollowUps)
	}},
	{"ways to the web", func(c config.Config) string {
		return fmt.Sprintf("the hosts %q with allow_web_tools %t", slices.Sorted(slices.Values(c.Trial.AllowHosts)), c.Trial.AllowWebTools)
	}},
}

func (c *Comparison) warnOfSettings(base, other results.Run) {
	for _, setting := range confounders {
		if a, b := setting.of(base.Config), setting.of(other.Config); a != b {
			c.warn("The %s differ: %s used %s, and %s used %s.", setting.name, base.ID, a, other.ID, b)
		}
	}
	if base.Config.Trial.Instruction != other.Config.Trial.Instruction {
		c.warn("The invocation instructions of %s and %s differ.", base.ID, other.ID)
	}
}

func (c *Comparison) warnOfTrials(base, other subject, rowsA, rowsB []metrics.Row) {
	changed := 0
	for instance := range instancesOf(rowsA) {
		if base.contents[instance.id] != other.contents[instance.id] {
			changed++
		}
	}
	if changed > 0 {
		c.warn("The instances differ: %d of those in both %s and %s changed in between, and are paired all the same.", changed, base.side.ID, other.side.ID)
	}
	records := map[string]bool{}
	for _, row := range rowsA {
		records[row.Record] = row.Record != ""
	}
	if slices.ContainsFunc(rowsB, func(row metrics.Row) bool { return records[row.Record] }) {
		c.warn("%s and %s rest on the same stored trials, in whole or in part. For fresh ones, use eval --first-replicate.", base.side.Name, other.side.Name)
	}
}
