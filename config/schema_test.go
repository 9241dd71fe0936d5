package config

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func isPlanned(of reflect.Type, field reflect.StructField) bool {
	return of.Name() == "Monitor" && (field.Name == "ProgramHash" || field.Name == "Version")
}

func TestEveryFieldIsASetting(t *testing.T) {
	var fields, keys []string
	var walk func(prefix string, of reflect.Type)
	walk = func(prefix string, of reflect.Type) {
		switch of.Kind() {
		case reflect.Struct:
			for field := range of.Fields() {
				if field.Name != "Derived" && field.Name != "OwnAgents" && field.Name != "RulesText" && field.Name != "Texts" && !isPlanned(of, field) {
					walk(prefix+"."+strings.TrimSuffix(field.Tag.Get("json"), ",omitzero"), field.Type)
				}
			}
		case reflect.Map:
			walk(prefix+"."+anyName, of.Elem())
		default:
			fields = append(fields, prefix[1:])
		}
	}
	walk("", reflect.TypeFor[Config]())
	for _, s := range settings {
		keys = append(keys, s.key)
	}
	require.ElementsMatch(t, fields, keys)
}

// schemaError checks YAML text against the shipped schema, as an editor does.
func schemaError(t *testing.T, text string) error {
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	return resolved.Validate(document)
}

func TestSchemaAndLoadAgree(t *testing.T) {
	for text, valid := range map[string]bool{
		"search: {k: 16}": true, "search: {k: 17}": false, "search: {k: 1.5}": false, "search: {kk: 1}": false,
		"max_wait: 1d 2h": true, "max_wait: 0": true, "max_wait: 30": false, "sandbox: {kind: none}": false,
		"prices: {a.b: {input: 1, output: 2}}": true, "prices: {a.b: {input: 1}}": false,
		"endpoints: {a: {url: 'http://h.invalid/x'}}": true, "endpoints: {a: {url: 'http://u@h.invalid'}}": false,
		"endpoints: {a: {api_key_env: sk-dummy}}": false,
	} {
		_, err := loadText(t, text)
		require.Equal(t, valid, err == nil, "Load: %s", text)
		require.Equal(t, valid, schemaError(t, text) == nil, "schema: %s", text)
	}
}

func TestTemplateChangesOnlyTheGuard(t *testing.T) {
	path := writeFile(t, string(Template()))
	got, err := Load(Sources{File: path})
	require.NoError(t, err)
	want := mustPreset(t, presetMCTS)
	want.Guard = filepath.Join(filepath.Dir(path), "skill-sonar")
	require.Equal(t, want, got)
	require.NoError(t, schemaError(t, string(Template())))
}

func TestTemplatesExamplesAreValid(t *testing.T) {
	_, body, _ := strings.Cut(string(Template()), "\n\n")
	body = regexp.MustCompile(`(?m)^( *)# `).ReplaceAllString(body, "$1")
	c, err := loadText(t, body)
	require.NoError(t, err)
	require.Equal(t, Role{Model: "my-judge-model", Endpoint: "lab"}, c.Models.Judge)
	require.Equal(t, mustPreset(t, presetMCTS).Search, c.Search, "the template shows the real defaults")
	require.NoError(t, schemaError(t, body))
}
