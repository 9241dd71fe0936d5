package escape

import (
	"regexp"
	"strings"
)

var plainShellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Shell writes a text as one word of a command.
func Shell(word string) string {
	if plainShellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
