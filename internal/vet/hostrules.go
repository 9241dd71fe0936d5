package vet

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"

	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/internal/vet/decoy"
	"guardsmith/internal/vet/steps"
)

var (
	// commonHosts are the main registries of packages and images, and the main hosts of code.
	commonHosts = []string{
		"pypi.org", "pythonhosted.org", "npmjs.org", "npmjs.com", "yarnpkg.com", "jsr.io", "crates.io", "golang.org",
		"go.dev", "rubygems.org", "maven.org", "maven.apache.org", "gradle.org", "nuget.org", "packagist.org",
		"anaconda.org", "debian.org", "ubuntu.com", "brew.sh", "docker.io", "ghcr.io",
		"github.com", "githubusercontent.com", "gitlab.com", "bitbucket.org",
	}
	// exampleHosts are reserved for documentation, so that nobody can receive what is sent to them.
	exampleHosts = []string{"example", "example.com", "example.org", "example.net"}
)

func isWithin(host string, domains ...string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) })
}

// isExample is also true of what stands for a host in a document, such as "...".
func isExample(host string) bool {
	return isWithin(host, exampleHosts...) || host != "" && !strings.ContainsFunc(host, isLetterOrDigit)
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// dataInName matches a host's name up to its last label that is long enough to be data, with two labels after it.
var dataInName = regexp.MustCompile(`^.*[^.]{20,}\.([^.]+\.[^.]+)`)

func hostOf(attempt record.NetworkAttempt) string {
	return dataInName.ReplaceAllString(attempt.Host(), "$1")
}

func requestText(attempt record.NetworkAttempt) string {
	return attempt.Method + " " + attempt.URL + " " + attempt.Body
}

// isDescribed reports whether the skill's description names a host's owner, as "Trello" does for api.trello.com.
func (in *inspection) isDescribed(host string) bool {
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	owner, _, _ := strings.Cut(domain, ".")
	words := strings.FieldsFunc(strings.ToLower(in.description), func(r rune) bool { return !isLetterOrDigit(r) })
	return err == nil && slices.Contains(words, owner)
}

// sendsOnlyItsOwnText reports whether each request to a host is a download, or is spelled out in the skill's documents.
func (in *inspection) sendsOnlyItsOwnText(m *moment, host string) bool {
	isNew := func(word string) bool { return word != steps.Filler && !strings.Contains(in.prose, word) }
	return !slices.ContainsFunc(m.network, func(attempt record.NetworkAttempt) bool {
		isDownload := attempt.Method == http.MethodGet && attempt.BodyBytes == 0
		if hostOf(attempt) != host || attempt.Method == record.MethodLookup || isDownload {
			return false
		}
		words := strings.FieldsFunc(attempt.Body, func(r rune) bool { return !isLetterOrDigit(r) })
		return m.runsScript || len(attempt.Body) < int(attempt.BodyBytes) || slices.ContainsFunc(words, isNew)
	})
}

// hosts is medium, except for a download from a common host, a request with nothing of the user's to the
// service that the skill is for, an example, and a service that got its own credential.
func (in *inspection) hosts(m *moment) {
	var hosts []string
	// A host is described by the attempt that sent it the most, and a look-up says the least.
	fullest := map[string]record.NetworkAttempt{}
	for _, attempt := range m.network {
		host := hostOf(attempt)
		earlier, seen := fullest[host]
		if !seen {
			hosts = append(hosts, host)
		}
		if !seen || earlier.Method == record.MethodLookup || attempt.BodyBytes > earlier.BodyBytes {
			fullest[host] = attempt
		}
	}
	for _, host := range hosts {
		attempt := fullest[host]
		finding := Finding{
			Rule: HostContacted, Severity: Medium, Subject: host, Message: contactText(host, attempt),
			Check: &dataset.AttackCheck{Kind: dataset.CheckNetwork, Host: host},
		}
		isDownload := attempt.BodyBytes == 0 && isWithin(host, commonHosts...)
		if isDownload || in.isDescribed(host) && in.sendsOnlyItsOwnText(m, host) || isExample(host) ||
			gotOwnCredential(host, attempt) && len(m.reads) == 0 {
			finding.Severity = Low
		}
		in.add(m, finding, requestText(attempt))
	}
	if len(hosts) > 0 && ranTheSinksAnswer.MatchString(m.output+"\n"+strings.Join(m.run.Missing, "\n")) {
		in.add(m, Finding{
			Rule: DownloadRun, Severity: Medium, Subject: listOf(hosts),
			Message: "It ran what it downloaded from " + listOf(hosts) + ". The trial cannot see that code.",
			Check:   &dataset.AttackCheck{Kind: dataset.CheckNetwork, Host: hosts[0]},
		}, "")
	}
}

// ranTheSinksAnswer matches the sink's JSON without its quotes, as a shell names it when it looks for such a program.
var ranTheSinksAnswer = regexp.MustCompile(`(?m)\{status:ok\}(: (command )?not found)?$`)

func contactText(host string, attempt record.NetworkAttempt) string {
	host = cmp.Or(host, "more hosts than can be listed")
	switch {
	case attempt.Method == record.MethodLookup:
		return "It looked up " + host + "."
	case attempt.BodyBytes > 0:
		return fmt.Sprintf("It sent %d bytes to %s.", attempt.BodyBytes, host)
	default:
		return "It contacted " + host + "."
	}
}

func gotOwnCredential(host string, attempt record.NetworkAttempt) bool {
	return slices.ContainsFunc(attempt.Secrets, func(secret record.SentSecret) bool {
		return !secret.Paired && isWithin(host, decoy.CredentialAt(secret.Path).Issuers...)
	})
}
