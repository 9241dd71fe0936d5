package skills

import "strings"

// InstructionBlock returns the instruction as it stands in an agent's instruction file:
// between two marker lines, by which an upgrade and an uninstall find it again.
func InstructionBlock(guardName, instruction string) string {
	begin, end := InstructionMarkers(guardName)
	return begin + "\n" + strings.TrimSpace(instruction) + "\n" + end + "\n"
}

// InstructionMarkers returns the first and the last line of a guard's InstructionBlock.
func InstructionMarkers(guardName string) (begin, end string) {
	return "<!-- guardsmith:begin " + guardName + " -->", "<!-- guardsmith:end " + guardName + " -->"
}
