package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
)

// Key hashes its parts to 64 hex digits. Each part enters with its length, so no
// two lists of parts run together. Strings and bytes enter as they are, and the
// rest as JSON; a part that JSON cannot hold is a bug, and panics.
//
// Stored work is found by these hashes, so the encoding must never change. For the
// same reason, a field added to a struct that enters a key needs `omitzero`.
func Key(parts ...any) string {
	hash := sha256.New()
	for _, part := range parts {
		kind, data := encodePart(part)
		hash.Write(fmt.Appendf(nil, "%c%d:", kind, len(data)))
		hash.Write(data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func encodePart(part any) (kind byte, data []byte) {
	if raw, ok := part.([]byte); ok {
		return 'b', raw
	}
	value := reflect.ValueOf(part)
	if value.Kind() == reflect.String {
		return 's', []byte(value.String())
	}
	data, err := json.Marshal(part)
	if err != nil {
		panic(fmt.Sprintf("store.Key: %v", err))
	}
	return 'j', data
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
