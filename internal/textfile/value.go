package textfile

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/fault"
)

// Limits on one YAML or JSON document. Values count with aliases expanded.
const (
	maxDepth  = 64
	maxValues = 100_000
)

// Kind is the shape of a Value.
type Kind int

// A null is Absent too, since people write null and leave a key out to mean the same.
const (
	Absent Kind = iota
	Scalar
	List
	Map
)

// Value is a part of a YAML or JSON document, read leniently: keys in any
// letter case, "true" for true, "120" for 120. A method that meets the wrong
// shape returns the zero value and adds to the document's Errors, so that one
// pass finds every mistake.
type Value struct {
	Kind Kind
	// Key names the field that holds the value, or that holds its list.
	Key string
	// Line is where the value's key, else the value, starts. For a field that is
	// not there, it is the line of the map that lacks it.
	Line int

	text string
	// isString tells "1" from 1.
	isString bool
	children []Value
	errors   *[]*fault.Error
}

// Errors lists the mistakes met so far anywhere in the value's document.
func (v Value) Errors() []*fault.Error { return *v.errors }

// Refuse records a mistake at this value's line in Errors. It returns the error so
// that the caller can add a fix.
func (v Value) Refuse(format string, args ...any) *fault.Error {
	err := fault.Inputf(format, args...).At("", v.Line)
	*v.errors = append(*v.errors, err)
	return err
}

// Lookup returns a map's field and whether it is there, even as null.
func (v Value) Lookup(key string) (Value, bool) {
	found := Value{Key: key, Line: v.Line, errors: v.errors}
	ok := false
	for _, field := range v.Fields() {
		switch {
		case !sameKey(field.Key, key):
		case !ok:
			found, ok = field, true
		case !field.equal(found):
			_ = field.Refuse("%s is given twice with different values, first on line %d", key, found.Line).
				WithFix("Keep one of them")
			return found, true
		}
	}
	return found, ok
}

// HasKey reports whether Lookup would find this field under the key.
func (v Value) HasKey(key string) bool { return sameKey(v.Key, key) }

// Get returns a map's field, which is Absent if the map lacks it.
func (v Value) Get(key string) Value {
	field, _ := v.Lookup(key)
	return field
}

// Fields returns a map's values in their order, and nothing for other kinds.
func (v Value) Fields() []Value {
	if v.Kind != Map {
		return nil
	}
	return v.children
}

// Items returns a list's values. A lone value counts as a list of one.
func (v Value) Items() []Value {
	switch {
	case v.Kind == List:
		return v.children
	case v.Kind == Absent, v.Kind == Scalar && strings.TrimSpace(v.text) == "":
		return nil
	}
	return []Value{v}
}

// Verbatim returns a scalar with its outer spaces and newlines.
func (v Value) Verbatim() string {
	if v.Kind == List || v.Kind == Map {
		_ = v.Refuse("%s must be text, not a list or a map", v.Key).WithFix("Put the text in quotes")
	}
	return v.text
}

// Text returns a scalar, trimmed.
func (v Value) Text() string { return strings.TrimSpace(v.Verbatim()) }

// Bool returns a truth value, and whether one was given.
func (v Value) Bool() (value, given bool) {
	text := v.Text()
	switch strings.ToLower(text) {
	case "true", "yes", "1":
		return true, true
	case "false", "no", "0":
		return false, true
	case "":
		return false, false
	}
	_ = v.Refuse("%s is %.40q, which is neither true nor false", v.Key, text).WithFix("Write true or false")
	return false, false
}

// Number returns a finite number, or fallback if none was given.
func (v Value) Number(fallback float64) float64 {
	text := v.Text()
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		_ = v.Refuse("%s is %.40q, which is not a number", v.Key, text).
			WithFix("Write a plain number, such as 120 or 0.5")
		return fallback
	}
	return number
}

// String shows a value of any kind on one line.
func (v Value) String() string {
	if v.Kind != List && v.Kind != Map {
		return v.text
	}
	parts := make([]string, len(v.children))
	for i, child := range v.children {
		parts[i] = child.String()
		if v.Kind == Map {
			parts[i] = child.Key + ": " + parts[i]
		}
	}
	if v.Kind == Map {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// JSON returns the value as encoding/json would marshal it, with each scalar of the
// type that it was written in.
func (v Value) JSON() any {
	switch v.Kind {
	case Absent:
		return nil
	case List:
		items := make([]any, len(v.children))
		for i, child := range v.children {
			items[i] = child.JSON()
		}
		return items
	case Map:
		fields := make(map[string]any, len(v.children))
		for _, child := range v.children {
			fields[child.Key] = child.JSON()
		}
		return fields
	}
	literal := json.RawMessage(strings.ToLower(v.text))
	if !v.isString && json.Valid(literal) {
		return literal
	}
	number, err := strconv.ParseFloat(v.text, 64)
	if !v.isString && err == nil {
		return number
	}
	return v.text
}

func (v Value) equal(other Value) bool {
	return v.Kind == other.Kind && v.text == other.text && sameKey(v.Key, other.Key) &&
		slices.EqualFunc(v.children, other.children, Value.equal)
}

var keySeparators = strings.NewReplacer("-", "_", " ", "_")

func sameKey(a, b string) bool {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	return len(a) == len(b) && strings.EqualFold(keySeparators.Replace(a), keySeparators.Replace(b))
}

// valueCounter enforces the limits while a document is turned into Values.
type valueCounter struct{ values int }

func (c *valueCounter) count(depth, line int) error {
	c.values++
	if c.values > maxValues {
		return fault.Inputf("more than the limit of %d values", maxValues).At("", line).
			WithFix("Move bulky content into files of its own")
	}
	if depth > maxDepth {
		return fault.Inputf("nested deeper than the limit of %d levels", maxDepth).At("", line).
			WithFix("Flatten the structure")
	}
	return nil
}
