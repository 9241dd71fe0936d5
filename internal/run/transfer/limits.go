package transfer

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// maxEntryBytes is far above the largest record or instance that Guardsmith stores.
const maxEntryBytes = 512 << 20

// allowance is the size of an archive. What it may unpack to is in proportion, so that
// a small file can take neither much time nor much memory.
type allowance int64

// bytes is how much the whole archive may unpack to.
func (a allowance) bytes() int64 { return 16<<20 + 50*int64(a) }

// coversItemsOf reports whether an entry's lists and objects are few enough to be decoded.
// Each can be two bytes of JSON, and hundreds in memory.
func (a allowance) coversItemsOf(data []byte) bool {
	left := 20_000 + int64(a)/64
	if int64(bytes.Count(data, []byte(","))) < left {
		return true
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for left > 0 {
		parent, _ := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return true // Decoding refuses what is not JSON before it allocates anything.
		}
		if token.Kind() == '{' || parent == '[' && token.Kind() != ']' {
			left--
		}
	}
	return false
}
