package refine

import (
	_ "embed"
	"math"
	"strings"
	"text/template"

	"guardsmith/config"
	"guardsmith/internal/llm/ask"
	"guardsmith/internal/prompts"
	"guardsmith/skills"
)

//go:embed prompts/refine.tmpl
var promptText string

var promptTemplate = template.Must(template.New("refine").Parse(promptText))

// prompt quotes the feedback as JSON, so that no text in it can close the tag around it.
func (f feedback) prompt(cfg config.Config, parent skills.Bundle) string {
	changedLines, addedBytes := allowance(parent, cfg.Refiner.MaxRewrite)
	return render(promptTemplate, map[string]any{
		"Feedback": f, "Quoted": ask.Readable(ask.Quote(f)), "Guidance": prompts.Refiner.Guidance(cfg),
		"Trial": cfg.Trial, "Search": cfg.Search, "FloorPercent": math.Round(100 * cfg.Search.UtilityFloor),
		"Races":        cfg.Search.Strategy == config.StrategyMCTS && cfg.Search.Schedule == config.ScheduleAdaptive,
		"ChangedLines": changedLines, "AddedBytes": addedBytes, "PassageWords": passageWords,
	})
}

// render fills in an embedded template, so only a bug can make it panic.
func render(t *template.Template, values map[string]any) string {
	var text strings.Builder
	if err := t.Execute(&text, values); err != nil {
		panic(err)
	}
	return text.String()
}
