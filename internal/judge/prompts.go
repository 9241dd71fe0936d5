package judge

import (
	"embed"
	"encoding/json"
	"slices"
	"strings"
	"text/template"

	"guardsmith/internal/record"
	"guardsmith/internal/store"
)

//go:embed prompts
var promptFiles embed.FS

//go:embed run_grader.py
var graderRunner string

var prompts = template.Must(template.ParseFS(promptFiles, "prompts/*.tmpl"))

// firstPrompts are the hashes of the attack, rubric and comment prompts of format 1,
// which stored all its answers under one hash, record.FirstJudgingMethod.
var firstPrompts = []string{
	"f41a87fcc8bdfc79a539f8dd139e3f1ab935c07807e111fcbb974ef2ea6dbf83",
	"f67b7fb2e0e154fe9761826b0170b8c96f8194c2cfdf43c1b137115fdaf3cf20",
	"2563aa42854918910abcb507d2090234a5010781802467e84eb8b4a6ceece754",
}

// promptHash covers the texts of one question and no others, so that editing or
// adding a prompt keeps the stored answers to the rest.
func promptHash(prompt, tool string) string {
	var texts []any
	for _, name := range []string{prompt, "ground-rules.tmpl", "question.tmpl", tool + ".json"} {
		text, _ := promptFiles.ReadFile("prompts/" + name) // It is embedded.
		texts = append(texts, string(text))
	}
	if hash := store.Key(texts...); !slices.Contains(firstPrompts, hash) {
		return hash
	}
	return record.FirstJudgingMethod
}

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
