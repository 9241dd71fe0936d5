package offline

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// noise is the source of chance in one trial. A draw depends only on the trial's id and on
// what is being decided, so every turn of a session reaches the same decision.
// A topic must hold nothing that changes between runs, such as an absolute path.
type noise string

func (n noise) bits(topic ...string) uint64 {
	sum := sha256.Sum256([]byte(string(n) + "\x00" + strings.Join(topic, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}

// uniform returns a number in [0, 1).
func (n noise) uniform(topic ...string) float64 { return float64(n.bits(topic...)>>11) / (1 << 53) }

func (n noise) chance(probability float64, topic ...string) bool {
	return n.uniform(topic...) < probability
}
