package textfile

import (
	"encoding/json"
	"errors"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"guardsmith/internal/fault"
)

// JSON reads one JSON value from decoded text that starts on line firstLine of
// its file. Unlike json.Unmarshal, it keeps lines, and keys that appear twice.
func JSON(text string, firstLine int) (Value, error) {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := firstLine + strings.Count(text[:max(0, syntax.Offset-1)], "\n")
		return Value{}, fault.Inputf("not JSON: %w", syntax).At("", line).
			WithFix(
				"Check the quotes, commas and brackets; JSON allows no comment and no comma before a closing bracket")
	}
	reader := jsonReader{
		decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: firstLine, errors: new([]*fault.Error),
	}
	reader.decoder.UseNumber()
	return reader.value("", 0)
}

// JSONLines yields each line that is not blank, trimmed, with its number. It also trims
// the byte-order marks that remain when files are concatenated.
func JSONLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
			if line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// jsonReader walks text that is known to be valid JSON.
type jsonReader struct {
	valueCounter
	decoder *json.Decoder
	text    string
	// offset is the end of the last token, and line its line.
	offset, line int
	errors       *[]*fault.Error
}

func (r *jsonReader) token() json.Token {
	token, _ := r.decoder.Token() // Valid JSON gives no error.
	end := int(r.decoder.InputOffset())
	r.line = r.line + strings.Count(r.text[r.offset:end], "\n")
	r.offset = end
	return token
}

func (r *jsonReader) value(key string, depth int) (_ Value, err error) {
	token := r.token()
	if err := r.count(depth, r.line); err != nil {
		return Value{}, err
	}
	value := Value{Kind: Scalar, Key: key, Line: r.line, errors: r.errors}
	switch token := token.(type) {
	case string:
		value.text, value.isString = token, true
	case json.Number:
		value.text = token.String()
	case bool:
		value.text = strconv.FormatBool(token)
	case json.Delim:
		value.Kind = List
		if token == '{' {
			value.Kind = Map
		}
		value.children, err = r.children(value, depth+1)
	default:
		value.Kind = Absent
	}
	return value, err
}

// children reads up to and including the bracket that closes parent.
func (r *jsonReader) children(parent Value, depth int) ([]Value, error) {
	var children []Value
	for r.decoder.More() {
		key := parent.Key
		if parent.Kind == Map {
			key, _ = r.token().(string)
		}
		child, err := r.value(key, depth)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	r.token()
	return children, nil
}
