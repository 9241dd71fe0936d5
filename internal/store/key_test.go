package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Users' stored trials are found by this encoding, so it is spelled out here.
func TestKeyEncodingIsFixed(t *testing.T) {
	type label string
	type spec struct {
		Seed int `json:"seed"`
	}
	require.Equal(t,
		hashOf([]byte(`s5:trials1:xb2:hij1:3j4:nullj10:{"seed":7}j13:{"a":1,"b":2}`)),
		Key("trial", label("x"), []byte("hi"), 3, nil, spec{7}, map[string]int{"b": 2, "a": 1}))
	require.Equal(t, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", Key())
}

func TestDifferentPartsGiveDifferentKeys(t *testing.T) {
	seen := map[string][]any{}
	for _, parts := range [][]any{
		{}, {""}, {"", ""}, {nil}, {"null"}, {"ab", "c"}, {"a", "bc"}, {"abc"}, {"as1:b"}, {"a", "b"},
		{[]string{"a", "b"}}, {1}, {"1"}, {1, 2}, {12}, {"\xff"}, {"\xfe"},
	} {
		require.NotContains(t, seen, Key(parts...), "%q", parts)
		seen[Key(parts...)] = parts
	}
}
