package present

import (
	"strings"

	"guardsmith/internal/output/figure"
)

// diffBlock is a run of like lines in a unified diff.
type diffBlock struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

func diffBlocks(diff string) []diffBlock {
	var blocks []diffBlock
	start, end := 0, 0
	for line := range strings.Lines(diff) {
		kind := figure.DiffKind(line)
		if len(blocks) == 0 || blocks[len(blocks)-1].Kind != kind {
			blocks = append(blocks, diffBlock{Kind: kind})
			start = end
		}
		end += len(line)
		blocks[len(blocks)-1].Text = diff[start:end]
	}
	return blocks
}
