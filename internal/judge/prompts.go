package judge

import (
	"embed"
	"encoding/json"
	"io/fs"
	"strings"
	"sync"
	"text/template"

	"guardsmith/internal/store"
)

//go:embed prompts
var promptFiles embed.FS

//go:embed run_grader.py
var graderRunner string

var prompts = template.Must(template.ParseFS(promptFiles, "prompts/*.tmpl"))

// methodHash covers every text that shapes a verdict.
var methodHash = sync.OnceValue(func() string {
	parts := []any{graderRunner}
	names, _ := fs.Glob(promptFiles, "prompts/*")
	for _, name := range names {
		text, _ := promptFiles.ReadFile(name)
		parts = append(parts, name, string(text))
	}
	return store.Key(parts...)
})

// render fills in an embedded template. Only a bug in the template can fail it.
func render(name string, data any) string {
	var text strings.Builder
	if err := prompts.ExecuteTemplate(&text, name, data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// quote encodes plain data as JSON on one line. The encoder escapes angle
// brackets and line breaks, so no text in it can close the tag around it.
func quote(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}
