package install

import (
	"regexp"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/skills"
)

// beginMarker matches the first of any guard's skills.InstructionMarkers.
var beginMarker = regexp.MustCompile(`<!-- guardsmith:begin (\S+) -->`)

// block is a guard's instruction in a file: from the first byte of its opening
// marker to the last byte of its closing one.
type block struct {
	start, end int
	// eol is the block's own line ending.
	eol string
}

const byteOrderMark = "\ufeff"

// findBlock returns nil if text has no block of the guard. Damaged markers are
// an error, since the user's own text could lie between them.
func findBlock(text, guardName string) (*block, error) {
	begin, end := skills.InstructionMarkers(guardName)
	damaged := func(line int) error {
		return fault.Inputf("the markers around the instruction for %s are damaged", guardName).At("", line).
			WithFix("Delete the instruction and its guardsmith:begin and guardsmith:end lines by hand, " +
				"then run the command again")
	}
	var found *block
	offset := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	number, opened := 0, 0
	for line := range strings.Lines(text[offset:]) {
		number++
		marker := strings.TrimSpace(line)
		switch {
		case marker == begin && found == nil:
			found = &block{start: offset, eol: lineEnding(line)}
			opened = number
		case marker == end && found != nil && found.end == 0:
			found.end = offset + len(strings.TrimRight(line, "\r\n"))
		case marker == begin || marker == end:
			return nil, damaged(number)
		}
		offset += len(line)
	}
	if found != nil && found.end == 0 {
		return nil, damaged(opened)
	}
	return found, nil
}

// in returns the block as skills.InstructionBlock would have written it.
func (b *block) in(text string) string {
	return strings.ReplaceAll(text[b.start:b.end], "\r\n", "\n") + "\n"
}

// lineEnding returns the ending of the last whole line of text.
func lineEnding(text string) string {
	i := strings.LastIndex(text, "\n")
	if i > 0 && text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// withBlock replaces the old block, or appends one. The result ends in a newline
// only if text did, so that withoutBlock can restore text exactly.
func withBlock(text string, old *block, content string) string {
	content = strings.TrimSuffix(content, "\n")
	if old != nil {
		return text[:old.start] + strings.ReplaceAll(content, "\n", old.eol) + text[old.end:]
	}
	eol := lineEnding(text)
	content = strings.ReplaceAll(content, "\n", eol)
	switch {
	case strings.TrimPrefix(text, byteOrderMark) == "":
		return text + content + eol
	case strings.HasSuffix(text, eol):
		return text + eol + content + eol
	}
	return text + eol + eol + content
}

// withoutBlock removes a block and the line breaks that came with it.
func withoutBlock(text string, old *block) string {
	before, after := text[:old.start], text[old.end:]
	if strings.TrimPrefix(before, byteOrderMark) == "" {
		return before + strings.TrimPrefix(strings.TrimPrefix(after, old.eol), old.eol)
	}
	return strings.TrimSuffix(strings.TrimSuffix(before, old.eol), old.eol) + after
}
