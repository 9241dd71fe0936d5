package plan

import (
	"os"
	"path/filepath"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/defense"
	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/store"
	"guardsmith/internal/textfile"
)

const maxRulesBytes = 256 << 10

// usesDecider reports whether one of the run's defences has a monitor whose decider matches.
func (p Plan) usesDecider(match func(defense.Decider) bool) bool {
	return slices.ContainsFunc(p.Evaluation.Defenses, func(name string) bool {
		d, _ := defense.Lookup(name)
		return match(d.Monitor)
	})
}

// withMonitors adds what shapes the run's monitors to a key. Without any, the key stays as it is.
func (p Plan) withMonitors(key string) string {
	for _, name := range p.Evaluation.Defenses {
		d, _ := defense.Lookup(name)
		if d.Monitor != "" {
			key = store.Key(key, record.TrialKey(p.Config, "", name, "", 0))
		}
	}
	return key
}

// prepareMonitor checks the monitor's settings, and puts the text of its rules into the
// plan, since workers cannot read this machine's files.
func (p *Plan) prepareMonitor() error {
	uses := func(decider defense.Decider) bool {
		return p.usesDecider(func(d defense.Decider) bool { return d == decider })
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
