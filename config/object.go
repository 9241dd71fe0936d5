package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Object is the text of a JSON object, or empty. It is text and not a map so that
// the settings that hold one can be compared with ==.
type Object string

// MarshalJSON writes the object itself.
func (o Object) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("{}"), nil
	}
	return []byte(o), nil
}

// UnmarshalJSON reads an object, and sorts its keys so that equal objects have equal text.
func (o *Object) UnmarshalJSON(data []byte) error {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil || len(fields) == 0 {
		*o = ""
		return err
	}
	text, err := json.Marshal(fields)
	*o = Object(text)
	return err
}

// parseObjectText reads a map that a flag or a quoted string gives in YAML or JSON.
func (k key) parseObjectText(text string) (any, *fault.Error) {
	node, err := textfile.YAML(text, 1)
	if err != nil || node.Kind != textfile.Map && node.Kind != textfile.Absent {
		return nil, k.refuse("this text") // It is not quoted, as it may hold a secret.
	}
	return k.parseObject(node)
}

func (k key) parseObject(node textfile.Value) (any, *fault.Error) {
	fields := map[string]any{}
	for _, field := range node.Fields() {
		name, value := field.Key, field.JSON()
		if k.setting().format != formatLine {
			// Headers' names ignore case, and their values are text, even 2023-06-01 or 1.
			name = strings.ToLower(name)
			if field.Kind == textfile.Scalar {
				value = field.Text()
			}
		}
		if _, ok := fields[name]; ok {
			return nil, fault.Inputf("%s has %.60q twice", k, name).WithFix("Keep one of the two")
		}
		fields[name] = value
	}
	if len(fields) == 0 {
		return Object(""), nil
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, k.refuse("a map that JSON cannot hold")
	}
	return Object(text), k.checkObject(Object(text))
}

var (
	secretName = regexp.MustCompile(`(?i)auth|cookie|secret|password|(^|[-_])(api[-_]?)?key$|-token$`)
	// ownFields and ownHeaders are those that Guardsmith must set itself.
	ownFields  = []string{"model", "messages", "input", "system", "instructions", "tools", "stream"}
	ownHeaders = []string{"host", "content-length", "content-type", "transfer-encoding"}
)

// checkObject never quotes a value in an error, since it may be a misplaced credential.
func (k key) checkObject(o Object) *fault.Error {
	var fields map[string]any
	if o != "" && (len(o) > maxParagraphBytes || json.Unmarshal([]byte(o), &fields) != nil) {
		return fault.Inputf("%s is not a map of at most %d bytes", k, maxParagraphBytes).WithFix("Shorten it")
	}
	format := k.setting().format
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, isText := fields[name].(string)
		switch {
		case format == formatLine && slices.Contains(ownFields, name),
			format != formatLine && slices.Contains(ownHeaders, strings.ToLower(name)):
			return fault.Inputf("%s cannot change %s", k, name).
				WithFix("Remove it: Guardsmith sets it for each request")
		case format != formatHeaderVariables && isText && secretName.MatchString(name):
			return fault.Inputf("%s has %.60q, which looks like a credential and would be stored with every result",
				k, name).
				WithFix("Put it in a variable, and name that in api_key_env or headers_env")
		case format == formatLine:
		case !httpguts.ValidHeaderFieldName(name), !isText, !httpguts.ValidHeaderFieldValue(value):
			return fault.Inputf("%s has an entry that is not a header's name with one line of text", k).
				WithFix("Write it like {x-team: research}")
		case format == formatHeaderVariables && !isVariableName(value):
			return fault.Inputf("%s gives %s a value that is not the name of a variable, and may be a credential",
				k, name).
				WithFix("Put the value in a variable with an upper-case name, and write that name here without a $")
		}
	}
	return nil
}
