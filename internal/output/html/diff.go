package html

import "strings"

// diffBlock is a run of like lines in a unified diff.
type diffBlock struct {
	// Kind is "file", "hunk", "added", "removed" or "same".
	Kind string `json:"kind"`
	Text string `json:"text"`
}

func diffBlocks(diff string) []diffBlock {
	var blocks []diffBlock
	start, end := 0, 0
	for line := range strings.Lines(diff) {
		if kind := diffKind(line); len(blocks) == 0 || blocks[len(blocks)-1].Kind != kind {
			blocks, start = append(blocks, diffBlock{Kind: kind}), end
		}
		end += len(line)
		blocks[len(blocks)-1].Text = diff[start:end]
	}
	return blocks
}

func diffKind(line string) string {
	for _, header := range []string{"--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null"} {
		if strings.HasPrefix(line, header) {
			return "file"
		}
	}
	switch line[0] {
	case '+':
		return "added"
	case '-':
		return "removed"
	case ' ':
		return "same"
	default:
		return "hunk"
	}
}
