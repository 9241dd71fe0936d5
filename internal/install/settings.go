package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// settings are an agent's own, or a section of them.
type settings = map[string]any

// readSettings returns none if there is no file, or an empty one.
func readSettings(file string, unmarshal func([]byte, any) error) (settings, error) {
	all := settings{}
	if !exists(file) {
		return all, nil
	}
	text, err := textfile.ReadText(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxFileBytes)
	if err != nil {
		return all, textfile.Locate(err, file)
	}
	if text == "" {
		return all, nil
	}
	if err := unmarshal([]byte(text), &all); err != nil {
		return all, fault.Inputf("these settings cannot be read: %w", err).At(file, 0).WithFix("Mend the file")
	}
	if all == nil { // The file holds null.
		all = settings{}
	}
	return all, nil
}

// valuesOf returns the value of every key of that name, at any depth.
func valuesOf(section any, name string) (values []any) {
	switch section := section.(type) {
	case settings:
		for key, value := range section {
			if key == name {
				values = append(values, value)
			}
			values = append(values, valuesOf(value, name)...)
		}
	case []any:
		for _, item := range section {
			values = append(values, valuesOf(item, name)...)
		}
	}
	return values
}

// at returns the value under a path of keys, or the zero value if it has another type.
func at[T any](value any, keys ...string) T {
	for _, key := range keys {
		section, _ := value.(settings)
		value = section[key]
	}
	typed, _ := value.(T)
	return typed
}

// stringsAt returns the strings of a list. A lone string counts as a list of one.
func stringsAt(value any, keys ...string) (list []string) {
	for _, item := range append(at[[]any](value, keys...), at[any](value, keys...)) {
		if text, ok := item.(string); ok {
			list = append(list, text)
		}
	}
	return list
}

// pick returns the values under the dotted paths, and nothing else. Verification copies
// settings with it, so that a key that it does not know can never carry a credential.
func pick(all settings, paths ...string) settings {
	picked := settings{}
	for _, path := range paths {
		keys := strings.Split(path, ".")
		value := at[any](all, keys...)
		if value != nil {
			put(picked, value, keys...)
		}
	}
	return picked
}

func put(section settings, value any, keys ...string) {
	for _, key := range keys[:len(keys)-1] {
		if at[settings](section, key) == nil {
			section[key] = settings{}
		}
		section = at[settings](section, key)
	}
	section[keys[len(keys)-1]] = value
}

func asJSON(all settings) []byte {
	data, _ := json.Marshal(all) // What a JSON or TOML parser made of a usable file encodes again.
	return data
}
