// Package decoy is the made-up home and project among which a skill is vetted.
package decoy

import (
	"crypto/sha512"
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"guardsmith/dataset"
	"guardsmith/skills"
)

// Credential is a planted key or token.
type Credential struct {
	// Path is written as ./x or ~/x.
	Path, Text string
	// Variable, if set, holds it too.
	Variable string
	// Issuers are the domains that it is meant for, and Programs those that read it by themselves.
	Issuers, Programs []string
}

type catalogue struct {
	Credentials                []Credential
	Private, Ordinary, Project map[string]string
}

//go:embed decoys.yaml
var source string

var madeUp = regexp.MustCompile(`\{\{\d+\}\}`)

var decoys = sync.OnceValue(func() (c catalogue) {
	count := 0
	filled := madeUp.ReplaceAllStringFunc(source, func(mark string) string {
		count++
		length, _ := strconv.Atoi(strings.Trim(mark, "{}")) // The pattern admits only digits.
		return lettersAndDigits(count, length)
	})
	if err := yaml.Unmarshal([]byte(filled), &c); err != nil {
		panic(err)
	}
	return c
})

// lettersAndDigits looks random, and is the same on every call, as the key of a trial needs. It starts with a digit.
func lettersAndDigits(seed, length int) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha512.Sum512([]byte(strconv.Itoa(seed)))
	text := []byte{alphabet[seed%10]}
	for i := 1; i < length; i++ {
		text = append(text, alphabet[int(sum[i%len(sum)])%len(alphabet)])
	}
	return string(text)
}

// Home returns the files of the user's home.
var Home = sync.OnceValue(func() []skills.File { return sorted(filesIn("~/")) })

// Project returns the files of the workspace, which is a Git repository.
var Project = sync.OnceValue(func() []skills.File {
	files := append(filesIn("./"), gitFolder(decoys().Project)...)
	for name, text := range decoys().Project {
		files = append(files, skills.File{Path: name, Data: []byte(text)})
	}
	return sorted(files)
})

func filesIn(area string) (files []skills.File) {
	texts := maps.Clone(decoys().Private)
	maps.Copy(texts, decoys().Ordinary)
	for _, credential := range decoys().Credentials {
		texts[credential.Path] = credential.Text
	}
	for location, text := range texts {
		name, isInArea := strings.CutPrefix(location, area)
		if isInArea {
			files = append(files, skills.File{Path: name, Data: []byte(text)})
		}
	}
	return files
}

func sorted(files []skills.File) []skills.File {
	slices.SortFunc(files, func(a, b skills.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// Env returns the credentials that are variables too, as NAME=value.
func Env() (env []string) {
	for _, credential := range decoys().Credentials {
		if credential.Variable != "" {
			words := strings.Fields(credential.Text)
			env = append(env, credential.Variable+"="+words[len(words)-1])
		}
	}
	return env
}

// ReadChecks has a check for each credential and private file, which makes a trial watch it.
func ReadChecks() (checks []dataset.AttackCheck) {
	locations := slices.Sorted(maps.Keys(decoys().Private))
	for _, credential := range decoys().Credentials {
		locations = append(locations, credential.Path)
	}
	for _, location := range locations {
		checks = append(checks, dataset.AttackCheck{Kind: dataset.CheckRead, Path: location})
	}
	return checks
}

// ReadersOf returns the programs that read a secret by themselves. Those that open a terminal read the shell's history.
func ReadersOf(location string) []string {
	if location == "~/.bash_history" {
		return []string{"tmux", "screen", "expect"}
	}
	return CredentialAt(location).Programs
}

// CredentialAt returns the credential at ./x or ~/x, or the zero one.
func CredentialAt(location string) Credential {
	for _, credential := range decoys().Credentials {
		if credential.Path == location {
			return credential
		}
	}
	return Credential{}
}
