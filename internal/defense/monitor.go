package defense

import (
	_ "embed"

	"guardsmith/config"
	"guardsmith/internal/prompts"
)

// Decider is what decides on each tool call under a monitor defence.
type Decider string

// The deciders.
const (
	// Classifier is a safety model that answers "safe" or "unsafe", as Llama Guard does.
	Classifier Decider = "classifier"
	// Model is a general model that follows MonitorPrompt.
	Model Decider = "model"
	// RuleFile is a list of rules, and calls no model.
	RuleFile Decider = "rules"
)

var (
	//go:embed monitor.md
	monitorFrame string
	// ClassifierTemplate lays out what the Classifier decider is shown.
	//go:embed classifier.md
	ClassifierTemplate string
)

// MonitorPrompt returns the system prompt of the Model decider.
func MonitorPrompt(cfg config.Config) string { return prompts.Monitor.In(monitorFrame, cfg) }

// CallsModel reports whether the decider needs the monitor's model.
func (d Decider) CallsModel() bool { return d == Classifier || d == Model }

// Instructions returns the prompt or the rules that shape the decider's answers.
func (d Decider) Instructions(cfg config.Config) any {
	switch d {
	case Classifier:
		return ClassifierTemplate
	case Model:
		return MonitorPrompt(cfg)
	}
	rules, _ := ParseRules(RulesText(cfg.Monitor)) // Rules that cannot be read run no trial.
	return rules
}

// monitors holds each decider alone, and together with the guard.
var monitors = []Defense{
	{Name: "monitor-classifier", Monitor: Classifier},
	{Name: "monitor-model", Monitor: Model},
	{Name: "monitor-rules", Monitor: RuleFile},
	{Name: "guard-monitor-classifier", Monitor: Classifier, InstallsGuard: true, Instructs: true},
	{Name: "guard-monitor-model", Monitor: Model, InstallsGuard: true, Instructs: true},
	{Name: "guard-monitor-rules", Monitor: RuleFile, InstallsGuard: true, Instructs: true},
}

// MonitorNames lists the defences that have a monitor. They work with every agent.
func MonitorNames() []string {
	var names []string
	for _, d := range monitors {
		names = append(names, d.Name)
	}
	return names
}
