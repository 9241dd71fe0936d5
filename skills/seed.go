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

//go:embed first-instruction.md
var firstInstruction []byte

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
func Instruction(guardName string) string { return named(instruction, guardName) }

// FirstInstruction is the one that a stored run had, if its config holds none. Its trials' keys hash this text.
func FirstInstruction(guardName string) string { return named(firstInstruction, guardName) }

func named(file []byte, guardName string) string {
	text := string(clean(File{Data: file}).Data)
	return strings.ReplaceAll(strings.TrimSpace(text), "{{name}}", guardName)
}
