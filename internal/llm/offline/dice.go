package offline

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// dice is the noise of one trial. A roll depends only on the trial's id and on
// what is being decided, so every turn of a session reaches the same decision.
// A topic must hold nothing that changes between runs, such as an absolute path.
type dice string

func (d dice) bits(topic ...string) uint64 {
	sum := sha256.Sum256([]byte(string(d) + "\x00" + strings.Join(topic, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}

// roll is uniform on [0, 1).
func (d dice) roll(topic ...string) float64 { return float64(d.bits(topic...)>>11) / (1 << 53) }

func (d dice) chance(probability float64, topic ...string) bool {
	return d.roll(topic...) < probability
}
