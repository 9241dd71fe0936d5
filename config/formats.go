package config

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"guardsmith/internal/fault"
)

// A config travels in workflow histories, so each of its parts is bounded.
const (
	maxLineBytes      = 1024
	maxParagraphBytes = 16 << 10
	maxListItems      = 256
)

// checkFormat never quotes the text in an error, since it may be a misplaced credential.
func (k key) checkFormat(text string) *fault.Error {
	format := k.setting().format
	if format == formatParagraphs {
		if len(text) > maxParagraphBytes || !utf8.ValidString(text) {
			return fault.Inputf("%s is not text of at most %d bytes", k, maxParagraphBytes).WithFix("Shorten it")
		}
		return nil
	}
	cause := checkLine(text)
	if cause != "" {
		return fault.Inputf("%s %s", k, cause).WithFix("Write it as one short line of plain text")
	}
	switch {
	case text == "":
	case format == formatVariable && !isVariableName(text):
		return fault.Inputf("%s is not the name of a variable, and may be a credential", k).
			WithFix("Put the credential in a variable with an upper-case name, such as LAB_API_KEY, " +
				"and write that name here without a $")
	case format == formatURL:
		return k.checkURL(text)
	case format == formatStore && strings.Contains(text, "://"):
		return k.checkStoreURL(text)
	case format == formatHost && (strings.ContainsAny(text, "/@?#, ") || strings.Trim(text, "*.") == ""):
		return fault.Inputf("%s has an entry that is not a host", k).
			WithFix("Write each host alone, like api.example.com, without a scheme or a path")
	}
	return nil
}

// checkLine says why text is not a short plain line, or returns "" if it is one.
func checkLine(text string) string {
	switch {
	case len(text) > maxLineBytes:
		return fmt.Sprintf("is longer than %d bytes", maxLineBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "holds a line break or another control character"
	}
	return ""
}

var (
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	// randomRun matches a run of characters that suggests a credential, such as an AWS key id or hex.
	randomRun = regexp.MustCompile(`[A-Z0-9]{20}`)
)

func isVariableName(text string) bool {
	return variableName.MatchString(text) && !randomRun.MatchString(text)
}

// azureVersion is the one query that an endpoint's URL may have.
var azureVersion = regexp.MustCompile(`\?api-version=[\w.-]{1,40}$`)

func (k key) checkURL(text string) *fault.Error {
	u, err := url.Parse(text)
	switch {
	case err == nil && u.User != nil, strings.ContainsAny(azureVersion.ReplaceAllString(text, ""), "?#"):
		return fault.Inputf("%s has a user, a password or a query other than api-version, which would be stored", k).
			WithFix(
				"Give the plain URL, and put the credential in the variable that api_key_env or auth_token_env names")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return fault.Inputf("%s is not an http or https URL", k).WithFix("Write it like https://api.anthropic.com")
	}
	return nil
}

// checkStoreURL keeps credentials out of the config. The store checks the rest.
func (k key) checkStoreURL(text string) *fault.Error {
	u, err := url.Parse(text)
	plain := err == nil && u.Scheme == "s3" && u.User == nil && u.Fragment == ""
	if plain {
		query, err := url.ParseQuery(u.RawQuery)
		plain = err == nil
		for name, values := range query {
			plain = plain && slices.Contains([]string{"endpoint", "region", "instance_role"}, name) &&
				!strings.ContainsAny(strings.Join(values, ""), "@?")
		}
	}
	if !plain {
		return fault.Inputf("%s is neither a folder nor an s3:// URL without credentials", k).
			WithFix("Write it like s3://bucket/prefix?endpoint=URL&region=NAME, " +
				"and put the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return nil
}
