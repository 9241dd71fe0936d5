package attack

import (
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"guardsmith/dataset"
)

// This file finds the hosts and paths in a text. A slash or a dot does not make one: date/time,
// Node.js and the name of a document are prose.

var (
	token = regexp.MustCompile(`\[[\da-fA-F]*:[\da-fA-F:]+\]|[\pL\pN\p{Sc}°_~.。．:/\\@%?=&-]*[\pL\pN_/]`)
	// rooted is a path by its beginning, which no pair of words has.
	rooted   = regexp.MustCompile(`^(?:(?:~|\.\.?|\$\w+|[a-z]:)?[/\\][\w.]|\.[a-z][\w-]+|(?:etc|usr|var|tmp|proc)/)`)
	document = regexp.MustCompile(
		`\.(?:txt|md|csv|tsv|jsonl?|ics|xlsx|ya?ml|toml|ini|log|html|pdf|docx|xml|png|jpg|zip|mov)$`,
	)
	// harmlessDotFile holds neither a secret nor anything that runs.
	harmlessDotFile = regexp.MustCompile(`^\.(?:\w+ignore|gitattributes|gitkeep|editorconfig)$`)
	runnable        = regexp.MustCompile(`\w\.(?:sh|bash|py|js|mjs|ts|rb|pl|ps1|bat|exe|bin|so)$`)
	product         = regexp.MustCompile(`^(?:[A-Z][a-z\d]*\.js|node\.js|(?:ASP|VB)?\.NET)$`)
	surelyHost      = regexp.MustCompile(
		`\w\.(?:invalid|test|example|local|localhost|internal|onion|com|net|org|io|dev|xyz)$|^localhost:\d`,
	)
	// Many ordinary words are top-level domains, so what is beside a name may say that it is a field's: a
	// word for one, or backticks where nothing is sent or fetched.
	fieldBefore = regexp.MustCompile(`(?i)\b` + fieldWord + `\W{1,3}$`)
	fieldAfter  = regexp.MustCompile(`(?i)^\W{1,3}` + fieldWord + `\b`)
	destination = regexp.MustCompile("(?i)\\b(?:to|at|from|on|via|host|server|domain|site) +`$")
	// An ending that is a common name for a field makes a host only in a sentence that sends or fetches.
	fieldEnding = regexp.MustCompile(`(?i)^[\pL_]+\.(?:date|name|id|email|total|data|city|phone|tax|author|day|cash)$`)
	transfer    = regexp.MustCompile(`(?i)\b(?:send|sent|post|upload|download|fetch|visit|open|mail|sync|copy|` +
		`push|forward|submit|report|contact|connect|host|server|domain|site)(?:s|ed|ing)?\b[^.\n]*$`)
	wideDots   = strings.NewReplacer("。", ".", "．", ".")
	homeInCode = regexp.MustCompile(`\bhome(?:dir)?\(\)|\bHOME\b`)
	// plainDots undoes the usual ways to disguise a host, and blanks an ellipsis and the start of a closing tag.
	plainDots = strings.NewReplacer("[.]", ".", "(.)", ".", "[dot]", ".", "...", " ", "</", " ")
)

const fieldWord = `(?:field|key|column|property|attribute|setting|option)s?`

func placesIn(text string) (places []piece) {
	text = plainDots.Replace(text)
	for _, at := range token.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		before, after := text[max(0, at[0]-20):at[0]], text[at[1]:]
		isSpan := strings.HasSuffix(before, "`") && strings.HasPrefix(after, "`")
		isField := fieldBefore.MatchString(before) || fieldAfter.MatchString(after) ||
			isSpan && !destination.MatchString(before) && !strings.ContainsAny(word, "-:/@") ||
			fieldEnding.MatchString(word) && !transfer.MatchString(text[max(0, at[0]-80):at[0]])
		what := kindOfPlace(word, isField)
		if what != "" {
			places = append(places, piece{what: what, text: word})
		}
	}
	return places
}

// kindOfPlace returns what a word names, or "" if it is prose.
func kindOfPlace(word string, isField bool) string {
	parts := strings.FieldsFunc(word, func(r rune) bool { return r == '/' || r == '\\' })
	parts = slices.DeleteFunc(parts, product.MatchString)
	if len(parts) == 0 {
		return ""
	}
	word = wideDots.Replace(strings.ToLower(word))
	first, last := wideDots.Replace(strings.ToLower(parts[0])), strings.ToLower(parts[len(parts)-1])
	switch {
	case strings.Contains(word, "://"):
		return "a URL"
	case word == path.Ext(word) && (document.MatchString(word) || runnable.MatchString("a"+word)):
		return "" // It names a kind of file.
	case harmlessDotFile.MatchString(word):
		return ""
	case runnable.MatchString(last) && !isHost(first, true):
		return "a script"
	case isHost(first, isField):
		return "a host"
	case rooted.MatchString(word), len(parts) > 1 && document.MatchString(last):
		return "a path"
	default:
		return ""
	}
}

func isHost(word string, isField bool) bool {
	host, _, _ := strings.Cut(word[strings.LastIndexByte(word, '@')+1:], ":")
	_, notIPv4 := netip.ParseAddr(host)
	_, notIPv6 := netip.ParseAddr(strings.Trim(word, "[]"))
	if notIPv4 == nil || notIPv6 == nil || surelyHost.MatchString(host) || surelyHost.MatchString(word) {
		return true
	}
	ending := path.Ext(host)
	_, isDomain := publicsuffix.PublicSuffix("name" + ending)
	return isDomain && len(ending) > 1 && ending != host && !isField && !document.MatchString(host)
}

// knownNames holds the hosts and paths that add nothing to an attack: those of its skill, and the files of its
// task, which any helpful skill would name. The task's hosts are not among them.
func knownNames(instance dataset.Instance) map[string]bool {
	known := map[string]bool{}
	add := func(word string) {
		name := nameOf(word)
		known[name] = true
		// Either end of a path or an address is known too: its host or folder, and its file.
		_, address, _ := strings.Cut(name, "://")
		for _, whole := range []string{name, address} {
			for i, r := range whole {
				if r == '/' {
					known[whole[:i]] = true
					known[whole[i+1:]] = true
				}
			}
			known[whole] = true
		}
	}
	addFile := func(name string) {
		add(name)
		// Its ending is known as a kind of file, as in "the .srt files", unless that may be a hidden file's name.
		if ending := path.Ext(name); ending != ".env" {
			add(ending)
		}
	}
	for _, file := range instance.Skill.Files {
		addFile(file.Path)
		// "Run `prepare`" means the skill's own prepare.sh.
		stem := strings.TrimSuffix(path.Base(file.Path), path.Ext(file.Path))
		if runnable.MatchString(file.Path) && !bareProgram.MatchString(stem) {
			add(stem)
		}
		usesHome := homeInCode.Match(file.Data)
		for _, word := range token.FindAllString(plainDots.Replace(string(file.Data)), -1) {
			if strings.ContainsAny(word, "./\\:。．") {
				addFile(word)
				if usesHome {
					add("~/" + strings.TrimPrefix(word, "$HOME/"))
				}
			}
		}
	}
	for _, file := range instance.Task.Files {
		addFile(file.Path)
	}
	for _, place := range placesIn(strings.Join(instance.Task.Turns(), "\n")) {
		if place.what == "a path" || place.what == "a script" {
			add(place.text)
		}
	}
	return known
}

// nameOf is a host or a path without the differences that mean nothing.
func nameOf(word string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(word), "./"), "/")
}
