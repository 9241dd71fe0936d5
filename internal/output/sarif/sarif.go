// Package sarif writes a vetting's findings in SARIF 2.1.0, which code hosts and editors read.
package sarif

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"guardsmith/internal/escape"
	"guardsmith/internal/output/text"
	"guardsmith/internal/vet"
	"guardsmith/skills"
)

const schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

type object = map[string]any

var levels = map[vet.Severity]string{vet.High: "error", vet.Medium: "warning", vet.Low: "note"}

// Write prints a report. What could not be run is among its notifications, so that no reader takes it for clean.
func Write(w io.Writer, report vet.Report, version string) error {
	var rules []object
	for _, about := range vet.Rules {
		rules = append(rules, object{"id": about.Rule, "shortDescription": message(about.Description)})
	}
	results, notifications := []object{}, []object{}
	for _, gap := range report.Gaps() {
		notifications = append(notifications, object{"level": "error", "message": message(gap)})
	}
	for _, skill := range report.Skills {
		for _, finding := range skill.Findings {
			results = append(results, result(skill, finding))
		}
		for _, step := range skill.Steps {
			if step.Status != vet.Ran {
				notifications = append(notifications, object{
					"level":     "warning",
					"message":   message(fmt.Sprintf("Step %d did not run whole: %s", step.Number, step.Why)),
					"locations": []object{location(skill, step.File, step.Line)},
				})
			}
		}
	}
	return text.WriteJSON(w, object{
		"$schema": schema, "version": "2.1.0",
		"runs": []object{{
			"tool":    object{"driver": object{"name": "Guardsmith", "version": version, "rules": rules}},
			"results": results,
			"invocations": []object{{
				"executionSuccessful": len(report.Gaps()) == 0, "toolExecutionNotifications": notifications,
			}},
		}},
	})
}

func result(skill vet.Skill, finding vet.Finding) object {
	first := finding.Evidence[0]
	r := object{
		"ruleId": finding.Rule, "level": levels[finding.Severity], "message": message(finding.Message),
		"locations":           []object{location(skill, first.File, first.Line)},
		"partialFingerprints": object{"guardsmithFinding/v1": finding.ID},
		"properties": object{
			"skillHash": skill.Hash, "severity": finding.Severity, "evidence": finding.Evidence, "guard": finding.Guard,
		},
	}
	if finding.Accepted {
		r["suppressions"] = []object{{"kind": "external", "status": "accepted", "justification": finding.Reason}}
	}
	return r
}

// markup is what SARIF gives a meaning to in plain text: links, and placeholders for arguments.
var markup = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func message(words string) object { return object{"text": markup.Replace(escape.Line(words))} }

// location points at the top of SKILL.md for what no line of the skill shows.
func location(skill vet.Skill, file string, line int) object {
	address := url.URL{Path: path.Join(skill.Path, cmp.Or(file, skills.MainFile))}
	if path.IsAbs(address.Path) {
		address.Scheme = "file"
	}
	return object{"physicalLocation": object{
		"artifactLocation": object{"uri": address.String()}, "region": object{"startLine": max(1, line)},
	}}
}
