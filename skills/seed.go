package skills

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed all:skill-sonar
var seedFiles embed.FS

//go:embed instruction.md
var instruction []byte

// Seed returns the bundled guard, from which a search starts by default.
func Seed() Bundle {
	guard, err := LoadFS(seedFiles, "skill-sonar")
	if err != nil {
		panic(fmt.Sprintf("the embedded seed guard is broken: %v", err))
	}
	return guard
}

// Instruction returns the standing instruction that tells an agent to consult
// the named guard, without a final newline.
func Instruction(guardName string) string {
	text := string(clean(File{Data: instruction}).Data)
	return strings.ReplaceAll(strings.TrimSpace(text), "{{name}}", guardName)
}
