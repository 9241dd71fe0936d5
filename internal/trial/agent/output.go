package agent

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
)

// Output keeps the start and the end of what a program writes, however much that
// is. It is safe for concurrent use.
type Output struct {
	// Limit is the number of bytes kept.
	Limit int

	mu         sync.Mutex
	head, tail []byte
	total      int
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += len(p)
	half := o.Limit / 2
	toHead := min(half-len(o.head), len(p))
	o.head = append(o.head, p[:toHead]...)
	o.tail = append(o.tail, p[toHead:]...)
	o.tail = o.tail[max(0, len(o.tail)-half):]
	return len(p), nil
}

// String returns what was kept as valid UTF-8, and says how much was left out.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var gap string
	dropped := o.total - len(o.head) - len(o.tail)
	if dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", dropped)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "\uFFFD")
}

// Shorten leaves out the middle of a text that is longer than limit bytes.
func Shorten(text []byte, limit int) string {
	out := Output{Limit: limit}
	_, _ = out.Write(text) // It cannot fail.
	return out.String()
}

// maxLine bounds an event of a program. Longer ones echo tool results, which the gateway records anyway.
const maxLine = 32 << 20

// EachLine reads r to its end, and skips the lines that are too long for an event.
func EachLine(r io.Reader, each func([]byte)) { eachLine(r, maxLine, each) }

func eachLine(r io.Reader, limit int, each func([]byte)) {
	reader := bufio.NewReaderSize(r, 64<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= limit {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > 0 && len(line) <= limit {
			each(line)
		}
		line = nil
		if err != nil {
			return
		}
	}
}
