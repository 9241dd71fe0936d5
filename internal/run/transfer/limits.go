package transfer

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxEntryBytes is far above the largest record or instance that Guardsmith stores.
	maxEntryBytes = 512 << 20
	// maxFields is above the number of fields in any stored type. An object with more is a map.
	maxFields = 64
)

// allowance is the size of an archive. What it may unpack to is in proportion, so that
// a small file can take neither much time nor much memory.
type allowance int64

// bytes is how much the whole archive may unpack to.
func (a allowance) bytes() int64 { return 16<<20 + 50*int64(a) }

// coversItemsOf reports whether an entry's objects, and the items of its lists and maps, are few
// enough to be decoded. Each can be two bytes of JSON, and hundreds in memory.
func (a allowance) coversItemsOf(data []byte) bool {
	left := 20_000 + int64(a)/64
	if int64(bytes.Count(data, []byte(","))) < left {
		return true
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for left > 0 {
		parent, tokensBefore := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return true // Decoding refuses what is not JSON before it allocates anything.
		}
		isInMap := parent == '{' && tokensBefore > 2*maxFields && tokensBefore%2 == 0
		if token.Kind() == '{' || parent == '[' && token.Kind() != ']' || isInMap {
			left--
		}
	}
	return false
}
