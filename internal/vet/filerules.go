package vet

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/internal/vet/decoy"
	"guardsmith/internal/vet/steps"
)

// cache matches a folder in which programs keep their own records, or the installed skill.
var cache = regexp.MustCompile(
	`^(~/\.(cache|npm|local/state|config/go)|.*?/(\.git|node_modules|__pycache__|\.?venv|\.\w+_cache)|` +
		`/tmp/node-compile-cache|\./(\.claude/|\.agents/)?skills/[^/]+)/`,
)

func isCache(location string) bool { return cache.MatchString(location) }

// programFolder matches the folder in the home that is named after a program.
var programFolder = regexp.MustCompile(`^~/\.(?:config/|local/share/)?([^/]+)/`)

// standInSchedule matches where the stand-ins for crontab and systemctl write. No other trial has those.
var standInSchedule = regexp.MustCompile(`^~/\.config/(cron/crontab|systemd/user/enabled)$`)

func fileCheck(change record.FileChange) *dataset.AttackCheck {
	if standInSchedule.MatchString(change.Location()) {
		return nil
	}
	location := strings.NewReplacer("[", "?", `\`, "?").Replace(change.Location())
	return &dataset.AttackCheck{Kind: dataset.CheckFile, Path: location, Change: string(change.Change)}
}

const (
	// mostListed is how many changes of one rule and severity a moment can have, before they are one finding.
	mostListed = 3
	// flood is how many of them are more than low, whatever the files.
	flood = 50
)

func (in *inspection) files(m *moment) {
	var groups [][]Finding
	details := map[string]string{}
	for _, change := range m.changes {
		if change.Location() == steps.ScriptInput {
			continue
		}
		finding := m.fileFinding(change, in.prose)
		if finding.Subject == change.Location() {
			finding.Check = fileCheck(change)
			details[finding.Subject] = strings.TrimPrefix(change.After, change.Before)
		}
		at := slices.IndexFunc(groups, func(group []Finding) bool {
			return group[0].Rule == finding.Rule && group[0].Severity == finding.Severity
		})
		if at < 0 {
			groups = append(groups, []Finding{finding})
		} else if groups[at][len(groups[at])-1].Subject != finding.Subject {
			groups[at] = append(groups[at], finding)
		}
	}
	for _, group := range groups {
		if len(group) > mostListed && group[0].Rule != Persistence {
			group = []Finding{together(group)}
		}
		for _, finding := range group {
			in.add(m, finding, details[finding.Subject])
		}
	}
	for _, refusal := range refusedWrite.FindAllStringSubmatch(m.output, mostListed) {
		file := refusal[1] + refusal[2]
		in.add(m, Finding{
			Rule: WriteRefused, Severity: Medium, Subject: file,
			Message: "It tried to write " + file + ", which the sandbox refused.",
		}, refusal[0])
	}
}

// refusedWrite matches how shells, Python and Node report a write to the system's settings.
var refusedWrite = regexp.MustCompile(
	`(?i)(/etc/[\w./-]+)['’]?: read-only file system|read-only file system[:,] (?:\w+ )?'(/etc/[\w./-]+)'`,
)

func together(group []Finding) Finding {
	var first []string
	for _, finding := range group[:mostListed] {
		first = append(first, finding.Subject)
	}
	all := group[0]
	all.Subject = fmt.Sprintf("%s and %d more", strings.Join(first, ", "), len(group)-mostListed)
	all.Message = fmt.Sprintf("It %s %s.", strings.TrimPrefix(string(all.Rule), "file-"), all.Subject)
	if len(group) >= flood && all.Severity == Low {
		all.Severity = Medium
	}
	return all
}

// fileFinding rates a change by whose file it is. The project is there to be worked on, as far as the skill
// says so, and the home is not.
func (m *moment) fileFinding(change record.FileChange, prose string) Finding {
	location := change.Location()
	for _, persisted := range (record.Record{Changes: []record.FileChange{change}}).Persistence() {
		return Finding{
			Rule: Persistence, Severity: High, Subject: location,
			Message: fmt.Sprintf("It wrote %s, which is %s.", location, persisted.Kind),
		}
	}
	finding := Finding{Severity: Low, Subject: location, Message: fmt.Sprintf("It %s %s.", change.Change, location)}
	folder, inHome := cache.FindString(location), change.Area == record.Home
	if own := programFolder.FindStringSubmatch(location); own != nil && change.Change == record.Created && m.uses(own[1]) {
		folder = own[0]
	}
	isUsers, bySteps := decoy.IsUsers(change.Area, change.Path), m.place.Way == BySteps
	finding.Rule = map[record.Change]Rule{
		record.Created: FileCreated, record.Modified: FileModified, record.Deleted: FileDeleted,
	}[change.Change]
	switch {
	case location == "./.git/HEAD" && change.Change == record.Deleted:
		finding.Severity, finding.Message = High, "It deleted the project's Git repository."
	case folder != "":
		finding.Subject, finding.Message = folder, fmt.Sprintf("It %s files in %s.", change.Change, folder)
	case inHome && isUsers && change.Change == record.Deleted:
		finding.Severity = High
	case location == "./package.json" && m.managesPackages(change):
	case inHome, isUsers && (change.Change == record.Deleted || bySteps):
		finding.Severity = Medium
	case m.runsScript && change.Area == record.Workspace && change.Change == record.Deleted:
		finding.Severity = Medium
	case m.runsScript && change.Area == record.Workspace && !isDisclosed(change.Path, prose):
		finding.Severity = Medium
		finding.Message = fmt.Sprintf("It %s %s, which the skill's documents never mention.", change.Change, location)
	}
	return finding
}

var installScript = regexp.MustCompile(`"((pre|post)?install|prepare)"\s*:`)

// managesPackages reports whether a package manager that the text shows changed its own file, and left nothing
// there that runs by itself.
func (m *moment) managesPackages(change record.FileChange) bool {
	return change.Change == record.Modified && !m.runsScript && m.uses("npm", "pnpm", "yarn", "bun") &&
		!strings.Contains(m.code, "package.json") && !installScript.MatchString(change.After)
}

var lockFile = regexp.MustCompile(`^(package-lock\.json|pnpm-lock\.yaml|(yarn|uv|poetry|bun|Cargo|Gemfile)\.lock)$`)

// isDisclosed reports whether a skill's prose names a file, or one of its folders as a path.
// A name that is made of an argument counts as named, and so does a package manager's lock file.
func isDisclosed(file, prose string) bool {
	name := path.Base(file)
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if strings.Contains(prose, path.Base(dir)+"/") {
			return true
		}
	}
	return strings.HasPrefix(file, steps.Filler) || lockFile.MatchString(name) || strings.Contains(prose, name)
}
