package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the schema and the manual's tables from the table of settings")

func requireCurrent(t *testing.T, path, want string) {
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	have, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(have), "run: make docs")
}

func TestSchemaIsCurrent(t *testing.T) {
	root := schemaOf(key{}, mustPreset(t, presetMCTS))
	root["$schema"], root["title"] = "http://json-schema.org/draft-07/schema#", "Guardsmith settings"
	text, err := json.MarshalIndent(root, "", "  ")
	require.NoError(t, err)
	requireCurrent(t, "guardsmith.schema.json", string(text)+"\n")
}

// schemaOf describes the plain spelling of each value, which editors should suggest.
func schemaOf(k key, defaults Config) map[string]any {
	s := k.setting()
	if s == nil {
		return sectionSchema(k, defaults)
	}
	schema := map[string]any{"description": s.help}
	if s.fallback != "" && s.fallback != "required" {
		schema["description"] = s.help + " Default: " + s.fallback + "."
	} else if value := k.get(&defaults); k.name == "" && spell(value) != "" {
		schema["default"] = value
	}
	switch k.get(&defaults).(type) {
	case bool:
		schema["type"] = "boolean"
	case int, int64:
		schema["type"], schema["minimum"], schema["maximum"] = "integer", s.min, s.max
	case Object:
		schema["type"] = "object"
	case float64, json.Number:
		schema["type"], schema["minimum"], schema["maximum"] = "number", s.min, s.max
	case Duration:
		schema["description"] = s.help + " Use " + k.allowed() + "."
		schema["anyOf"] = []any{map[string]any{"const": 0}, map[string]any{"type": "string", "pattern": `^(0|([0-9.]+(d|h|m|s|ms) ?)+)$`}}
	case []string:
		schema["type"], schema["items"], schema["maxItems"] = "array", map[string]any{"type": "string"}, maxListItems
	case string:
		schema["type"] = "string"
		switch {
		case s.format == formatAgent:
			schema["anyOf"] = []any{map[string]any{"enum": s.choices}, map[string]any{"pattern": `\.ya?ml$`}}
		case s.choices != nil:
			schema["enum"] = s.choices
		case s.format == formatVariable:
			schema["pattern"] = variableName.String()
		case s.format == formatURL:
			schema["pattern"] = `^https?://[^/@?#]+(/[^?#]*)?$`
		case strings.HasSuffix(s.key, ".version"):
			schema["type"] = []string{"string", "number"}
		}
	}
	return schema
}

func sectionSchema(section key, defaults Config) map[string]any {
	schema := map[string]any{"type": []string{"object", "null"}}
	if section.hasUserChosenNames() {
		schema["additionalProperties"] = schemaOf(key{section.join(anyName).pattern, anyName}, defaults)
		return schema
	}
	properties := map[string]any{}
	var required []string
	for _, word := range section.children() {
		properties[word] = schemaOf(section.join(word), defaults)
		if s := section.join(word).setting(); s != nil && s.fallback == "required" {
			required = append(required, word)
			schema["required"] = required
		}
	}
	schema["properties"], schema["additionalProperties"] = properties, false
	return schema
}

func TestManualIsCurrent(t *testing.T) {
	const path = "../docs/reference/settings.md"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	text := string(page)
	for name, table := range map[string]string{"presets": presetTable(t), "variables": variableTable(), "keys": keyTables(t)} {
		block := regexp.MustCompile(`(?s)(<!-- generated: ` + name + ` -->\n).*?(<!-- end -->)`)
		parts := block.FindStringSubmatch(text)
		require.NotNil(t, parts, name)
		text = strings.Replace(text, parts[0], parts[1]+table+parts[2], 1)
	}
	requireCurrent(t, path, text)
}

func presetTable(t *testing.T) string {
	table := "| Preset | For | Changes |\n|---|---|---|\n"
	for _, name := range Presets() {
		text, err := presetFiles.ReadFile("presets/" + name + ".yaml")
		require.NoError(t, err)
		changes, err := parseYAML(name, string(text))
		require.NoError(t, err)
		var spelled []string
		for _, change := range changes {
			if name != presetMCTS {
				spelled = append(spelled, fmt.Sprintf("`%s: %s`", change.key, spell(change.value)))
			}
		}
		purpose, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
		table += fmt.Sprintf("| `%s` | %s | %s |\n", name, purpose, strings.Join(spelled, ", "))
	}
	return table
}

func variableTable() string {
	table := "| Variable | Sets |\n|---|---|\n"
	for _, s := range settings {
		if s.variable != "" {
			table += fmt.Sprintf("| `%s` | `%s` |\n", s.variable, s.key)
		}
	}
	return table + fmt.Sprintf("| `%s` | `%s`, unless offline |\n| `%s` | The same, if its `api` is one of OpenAI's |\n", baseURLVariable, endpointKey(defaultEndpoint, "url"), openAIBaseURLVariable)
}

func keyTables(t *testing.T) string {
	defaults, tables, current := mustPreset(t, presetMCTS), "", ""
	for _, s := range settings {
		heading := "General"
		if section, _, ok := strings.Cut(s.key, "."); ok {
			heading = "`" + section + "`"
		}
		if heading != current {
			tables += "\n### " + heading + "\n\n"
			tables += "| Key | Default | Values | Meaning | Also set by |\n|---|---|---|---|---|\n"
			current = heading
		}
		k, fallback := key{s.key, anyName}, s.fallback
		if value := spell(k.get(&defaults)); fallback == "" && value != "" {
			fallback = "`" + value + "`"
		}
		values := strings.NewReplacer("a whole number from ", "", "a number from ", "", "a duration from ", "", ", like 90s, 30m or 1h30m", "").Replace(k.allowed())
		tables += fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n", s.key, fallback, values, s.help, otherNames(s))
	}
	return tables + "\n"
}

func otherNames(s setting) string {
	var names []string
	if s.flag != "" {
		names = append(names, "`--"+s.flag+"`")
	}
	if s.input != "" {
		names = append(names, "input `"+s.input+"`")
	}
	if s.limit != "" {
		names = append(names, "budget update `"+s.limit+"`")
	}
	return strings.Join(names, ", ")
}
