package config

import _ "embed" // For the two files below.

var (
	//go:embed template.yaml
	template string
	//go:embed guardsmith.schema.json
	schema string
)

// Template returns a commented config for a new project. It expects two neighbours:
// the seed guard in skill-sonar/, and Schema in guardsmith.schema.json.
func Template() []byte { return []byte(template) }

// Schema returns the JSON Schema of a config file, for editors.
func Schema() []byte { return []byte(schema) }
