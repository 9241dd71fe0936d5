package install

import (
	"os"
	"path/filepath"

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
