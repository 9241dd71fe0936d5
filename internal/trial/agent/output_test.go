package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLongLinesAreReadAndOverlongOnesSkipped(t *testing.T) {
	const limit = 16 << 20
	input := strings.Repeat("x", limit-1) + "\n" + strings.Repeat("y", limit+100_000) + "\nlast"
	var lengths []int
	eachLine(strings.NewReader(input), limit, func(line []byte) { lengths = append(lengths, len(line)) })
	assert.Equal(t, []int{limit, len("last")}, lengths)
}
