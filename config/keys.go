package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"guardsmith/internal/fault"
)

// key addresses a setting or a section of them.
type key struct {
	// pattern is the key as the table of settings spells it.
	pattern string
	// name is what anyName stands for. It may hold dots, as model ids do.
	name string
}

func (k key) String() string { return strings.Replace(k.pattern, anyName, k.name, 1) }

// setting returns nil for a section.
func (k key) setting() *setting {
	for i := range settings {
		if settings[i].key == k.pattern {
			return &settings[i]
		}
	}
	return nil
}

func (k key) join(word string) key {
	return key{strings.TrimPrefix(k.pattern+"."+word, "."), k.name}
}

// children lists the words that may follow k.
func (k key) children() []string {
	var words []string
	prefix := k.join("").pattern
	for _, s := range settings {
		if rest, ok := strings.CutPrefix(s.key, prefix); ok {
			word, _, _ := strings.Cut(rest, ".")
			if !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

// hasUserChosenNames reports whether the entries under k have names that the user chooses.
func (k key) hasUserChosenNames() bool { return k.pattern == "endpoints" || k.pattern == "prices" }

// named returns the entry of that name under k.
func (k key) named(name string) (key, *fault.Error) {
	if name == "" || checkLine(name) != "" {
		return k, fault.Inputf("%s has an entry whose name is empty, too long or not plain text", k).
			WithFix("Give it a short name")
	}
	return key{k.join(anyName).pattern, name}, nil
}

// resolvePath follows a dotted path from k.
func (k key) resolvePath(path string) (key, *fault.Error) {
	word, rest, more := strings.Cut(path, ".")
	var err *fault.Error
	if k.hasUserChosenNames() {
		dot := strings.LastIndexByte(path, '.')
		if dot >= 0 {
			word, rest = path[:dot], path[dot+1:]
		}
		k, err = k.named(word)
	} else if slices.Contains(k.children(), normalizeWord(word)) {
		k = k.join(normalizeWord(word))
	} else {
		err = unknownKey(k, word)
	}
	if err != nil || !more {
		return k, err
	}
	return k.resolvePath(rest)
}

// normalizeWord makes Max-Rounds and max_rounds the same word.
func normalizeWord(word string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Trim(word, " ")), "-", "_")
}

// get returns the value of the setting k in c.
func (k key) get(c *Config) any {
	var value any
	k.visit(reflect.ValueOf(c).Elem(), strings.Split(k.pattern, "."), false, func(field reflect.Value) {
		value = field.Interface()
	})
	return value
}

// set takes a value of the type that get returns.
func (k key) set(c *Config, value any) {
	k.visit(reflect.ValueOf(c).Elem(), strings.Split(k.pattern, "."), true, func(field reflect.Value) {
		field.Set(reflect.ValueOf(value))
	})
}

func (k key) visit(v reflect.Value, path []string, writes bool, use func(field reflect.Value)) {
	switch {
	case len(path) == 0:
		use(v)
	case v.Kind() == reflect.Map:
		name := reflect.ValueOf(k.name)
		entry := reflect.New(v.Type().Elem()).Elem()
		existing := v.MapIndex(name)
		if existing.IsValid() {
			entry.Set(existing)
		}
		k.visit(entry, path[1:], writes, use)
		if writes {
			v.SetMapIndex(name, entry)
		}
	default:
		for i := range v.NumField() {
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
			if name == path[0] {
				k.visit(v.Field(i), path[1:], writes, use)
				return
			}
		}
	}
}

// keysOf lists every setting of c, in the table's order.
func keysOf(c *Config) []key {
	var keys []key
	for _, s := range settings {
		names := []string{""}
		section, _, _ := strings.Cut(s.key, ".")
		switch section {
		case "endpoints":
			names = slices.Sorted(maps.Keys(c.Endpoints))
		case "prices":
			names = slices.Sorted(maps.Keys(c.Prices))
		}
		for _, name := range names {
			keys = append(keys, key{s.key, name})
		}
	}
	return keys
}

// NamesAFile reports whether a key, however it is spelt, takes the path of a file or a folder.
func NamesAFile(dotted string) bool {
	k, unknown := key{}.resolvePath(dotted)
	return unknown == nil && k.setting() != nil && k.setting().format == formatPath
}
