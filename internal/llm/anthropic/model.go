package anthropic

import (
	"path"
	"regexp"
	"strings"
)

// IsOtherModel reports whether a reply names another model than the one asked for. A name
// that only adds or drops a provider, a date or a file's ending is the same model.
func IsOtherModel(asked, answered string) bool {
	if answered == "" {
		return false
	}
	asked = plainModelName(asked)
	answered = plainModelName(answered)
	return !extendsName(answered, asked) && !extendsName(asked, answered)
}

var (
	modelNameNoise = strings.NewReplacer("-latest", "", ":latest", "", ".", "-", "_", "-", ":", "-")
	// siblingModel matches what sets a model apart from another of its family: a minor version, or a size.
	siblingModel = regexp.MustCompile(`^-([1-9]|mini|nano|lite|flash|air|turbo|pro)(-|$)`)
)

func plainModelName(name string) string {
	return modelNameNoise.Replace(path.Base(strings.ToLower(name)))
}

func extendsName(long, short string) bool {
	_, rest, found := strings.Cut(long, short)
	return found && !siblingModel.MatchString(rest)
}
