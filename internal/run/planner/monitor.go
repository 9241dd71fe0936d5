package planner

import (
	"os"
	"path/filepath"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/run/plan"
	"guardsmith/internal/textfile"
)

const maxRulesBytes = 256 << 10

// prepareMonitor checks the monitor's settings, and puts the text of its rules into the
// plan, since workers cannot read this machine's files.
func prepareMonitor(p *plan.Plan) error {
	uses := func(decider defense.Decider) bool {
		return p.UsesDecider(func(d defense.Decider) bool { return d == decider })
	}
	cfg := &p.Config
	_, defaulted := cfg.Derived["models.monitor.model"]
	if uses(defense.Classifier) && defaulted && !cfg.Offline {
		return fault.Inputf("the classifier monitor needs a safety classifier, and no model is set for it").
			WithFix("set models.monitor.model to one that answers safe or unsafe, such as Llama Guard")
	}
	if !uses(defense.RuleFile) {
		return nil
	}
	if cfg.Monitor.Rules == "" {
		cfg.Monitor.RulesText = defense.RulesText(config.Monitor{})
		return nil
	}
	folder := os.DirFS(filepath.Dir(cfg.Monitor.Rules))
	text, err := textfile.ReadText(folder, filepath.Base(cfg.Monitor.Rules), maxRulesBytes)
	if err == nil {
		_, err = defense.ParseRules(text)
	}
	if err != nil {
		return textfile.Locate(err, cfg.Monitor.Rules)
	}
	cfg.Monitor.RulesText = text
	return nil
}
