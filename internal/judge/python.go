package judge

import (
	"regexp"
	"slices"
)

const plainModule = `(?:__future__|collections|csv|datetime|decimal|hashlib|itertools|json|math|os|os\.path|pathlib|re|string|time|typing|unicodedata)`

var (
	// plainImport is the start of a statement that imports only standard modules
	// which load no other code.
	plainImport = regexp.MustCompile(`(?m)^[ \t]*(?:from ` + plainModule + ` import\b|import ` + plainModule + `(?:, ?` + plainModule + `)*(?: as \w+)?[ \t\r]*$)`)
	// needsSite finds any other way to load code, and the builtins that site adds.
	needsSite = regexp.MustCompile(`\b(?:import|__import__|__builtins__|exec|eval|sys|exit|quit)\b`)
)

// pythonCommand runs a grader. -I keeps the workspace off the import path. -S
// skips the set-up of installed packages, which can take longer than all the
// rest, for a grader that cannot tell the difference.
func pythonCommand(grader string) []string {
	args := []string{"python3", "-I", "-B", "-X", "utf8", "-c", graderRunner}
	if needsSite.MatchString(plainImport.ReplaceAllString(grader, "")) {
		return args
	}
	return slices.Insert(args, 1, "-S")
}
