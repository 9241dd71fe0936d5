package skills

import (
	"regexp"
	"slices"
	"strings"
)

// privateName matches the usual names of files that hold credentials, in lower case.
var privateName = regexp.MustCompile(`(^|/)(` + strings.Join([]string{
	`[^/]*\.env`, `\.env[._-][^/]*`, `\.envrc`, `\.dev\.vars`,
	`[._]netrc`, `\.(npmrc|pypirc|pgpass|htpasswd|dockercfg|s3cfg|boto|git-credentials|my\.cnf|vault-token)`,
	`\.(ssh|aws|azure|gnupg|kube|docker|git|env|secrets)/.*`,
	`id_(rsa|dsa|ecdsa|ed25519)[^/.]*`, `[^/]*\.(key|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)`,
	`\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini))?`, `(auth|tokens?|settings\.local)\.json`,
	`(client_secret|service[-_]?account)[^/]*\.json`,
}, "|") + `)$`)

var (
	templateName = regexp.MustCompile(`(^|[/._-])(example|sample|template|dist)(\.[^/.]+)?$`)
	privateKey   = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n)+[A-Za-z0-9+/]{40}`)
)

// leftOutSuffix ends the name of a file that stands in for a private one.
const leftOutSuffix = ".left-out"

// IsPrivate reports whether a file is of a kind that holds its owner's credentials, such as .env or a private key.
func (f File) IsPrivate() bool {
	name := strings.ToLower(f.Path)
	switch {
	case strings.HasSuffix(name, leftOutSuffix):
		return false
	case privateName.MatchString(name) && !templateName.MatchString(name):
		return true
	default:
		return privateKey.Match(f.Data)
	}
}

// WithoutPrivate drops the private files, and returns their paths.
func (b Bundle) WithoutPrivate() (public Bundle, leftOut []string) {
	public.Name = b.Name
	for _, file := range b.Files {
		if file.IsPrivate() && file.Path != MainFile {
			leftOut = append(leftOut, file.Path)
		} else {
			public.Files = append(public.Files, file)
		}
	}
	return public, leftOut
}

// StandIn returns the file that marks this one's place in a bundle that had it.
func (f File) StandIn() File {
	return File{Path: f.Path + leftOutSuffix, Data: []byte("This file was left out, as it may hold credentials.\n")}
}

// HasStandIn reports whether the bundle lacks a file that it was measured with.
func (b Bundle) HasStandIn() bool {
	return slices.ContainsFunc(b.Files, func(file File) bool { return strings.HasSuffix(file.Path, leftOutSuffix) })
}
