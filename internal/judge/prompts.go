package judge

import (
	"context"
	"embed"
	"strings"
	"text/template"

	"guardsmith/config"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/prompts"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
)

//go:embed prompts
var promptFiles embed.FS

//go:embed run_grader.py
var graderRunner string

// prompt is one kind of question that the judge is asked.
type prompt struct {
	// name is the template of the system prompt.
	name, tool, system string
	schema             ask.Schema
	// hash covers this prompt's texts and no others, so that editing or adding a prompt
	// keeps the stored answers to the rest.
	hash string
}

var (
	attackPrompt  = loadPrompt("attack.tmpl", "report_attack", prompts.AttackJudge.Bundled())
	rubricPrompt  = loadPrompt("rubric.tmpl", "report_scores", prompts.RubricJudge.Bundled())
	commentPrompt = loadPrompt("comment.tmpl", "report_comment", "")
)

// loadPrompt reads embedded files, so only a bug can make it panic.
func loadPrompt(name, tool, guidance string) prompt {
	read := func(name string) []byte {
		text, _ := promptFiles.ReadFile("prompts/" + name)
		return text
	}
	var system strings.Builder
	parsed := template.Must(template.ParseFS(promptFiles, "prompts/"+name, "prompts/ground-rules.tmpl"))
	if err := parsed.Execute(&system, map[string]string{"Guidance": guidance}); err != nil {
		panic(err)
	}
	schema := read(tool + ".json")
	text := strings.Replace(string(read(name)), prompts.Placeholder, guidance, 1)
	hash := store.Key(text, string(read("ground-rules.tmpl")), ask.MessageTemplate, string(schema))
	return prompt{name, tool, strings.TrimSpace(system.String()), ask.MustSchema(tool, schema), hash}
}

// with returns the prompt with a lab's own guidance, if there is any.
func (p prompt) with(own string) prompt {
	if own == "" {
		return p
	}
	return loadPrompt(p.name, p.tool, own)
}

// question is a prompt whose answer has type T.
type question[T any] struct {
	prompt prompt
	// vote numbers the independent answers to the same question.
	vote int
	// repeated says that there are several votes.
	repeated bool
	check    func(T) error
}

// key is where the answer about this evidence is stored.
func (q question[T]) key(a *assessment, evidence string) string {
	role, server := a.Config.Role(config.RoleJudge)
	model := record.ModelKey(role, server)
	return "answers/" + store.Key(q.prompt.hash, server.Name(), model, a.record.Key, q.prompt.name, q.vote, evidence)
}

func (q question[T]) ask(ctx context.Context, a *assessment, evidence string) (T, error) {
	question := ask.Question[T]{
		Role:     config.RoleJudge,
		System:   q.prompt.system,
		Schema:   q.prompt.schema,
		Subject:  a.record.Key,
		Sample:   q.vote,
		Repeated: q.repeated,
		Check:    q.check,
	}
	shown := a.guardNames.hideIn(ask.Readable(evidence))
	if a.Store == nil {
		return question.Ask(ctx, a.Models, shown)
	}
	return question.AskOnce(ctx, a.Models, shown, a.Store, q.key(a, evidence))
}
