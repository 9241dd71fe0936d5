package textfile

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"guardsmith/internal/fault"
)

// JSON reads one JSON value from decoded text that starts on line firstLine of
// its file. Unlike json.Unmarshal, it keeps lines, and keys that appear twice.
func JSON(text string, firstLine int) (Value, error) {
	reader := jsonReader{decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: firstLine, errors: new([]*fault.Error)}
	reader.decoder.UseNumber()
	value, err := reader.value("", 0)
	if err != nil {
		return Value{}, err
	}
	if rest := strings.TrimSpace(text[reader.offset:]); rest != "" {
		return Value{}, reader.malformed(errors.New("more text follows the value"))
	}
	return value, nil
}

type jsonReader struct {
	budget
	decoder *json.Decoder
	text    string
	// offset is the end of the last token, and line its line.
	offset, line int
	errors       *[]*fault.Error
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, r.malformed(err)
	}
	end := int(r.decoder.InputOffset())
	r.line += strings.Count(r.text[r.offset:end], "\n")
	r.offset = end
	return token, nil
}

func (r *jsonReader) malformed(err error) error {
	line := r.line
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it ends too early")
	} else {
		rest := r.text[r.offset:]
		line += strings.Count(rest[:len(rest)-len(strings.TrimLeft(rest, " \t\n,:"))], "\n")
	}
	return fault.Inputf("not JSON: %w", err).At("", line).
		WithFix("Check the quotes, commas and brackets; JSON allows no comment and no comma before a closing bracket")
}

func (r *jsonReader) value(key string, depth int) (Value, error) {
	token, err := r.token()
	if err != nil {
		return Value{}, err
	}
	if err := r.spend(depth, r.line); err != nil {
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
		if value.Kind = List; token == '{' {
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
			token, err := r.token()
			if err != nil {
				return nil, err
			}
			key, _ = token.(string)
		}
		child, err := r.value(key, depth)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	_, err := r.token()
	return children, err
}
