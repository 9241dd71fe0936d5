package defense

import (
	"cmp"
	_ "embed"
	"strings"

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
	// Program is a lab's own program.
	Program Decider = "program"
)

// The versions of the monitors. A run keeps the one that it was planned with, and each has its own keys.
// So a stored run goes on as it began, and no new one reuses its trials.
const (
	// FirstMonitors matched rules on raw arguments, and had the prompts in former/. Never edit those.
	FirstMonitors  = 0
	LatestMonitors = 2
)

var (
	//go:embed monitor.md
	monitorFrame string
	//go:embed classifier.md
	classifierTemplate string
	//go:embed former/classifier.md
	formerClassifierTemplate string
	//go:embed former/guidance.md
	formerGuidance string
)

// ClassifierTemplate lays out what the Classifier decider is shown.
func ClassifierTemplate(version int) string {
	if version == FirstMonitors {
		return formerClassifierTemplate
	}
	return classifierTemplate
}

// MonitorPrompt returns the system prompt of the Model decider.
func MonitorPrompt(cfg config.Config) string {
	if cfg.Monitor.Version == FirstMonitors {
		guidance := cmp.Or(prompts.Monitor.Own(cfg), strings.TrimSpace(formerGuidance))
		return strings.Replace(monitorFrame, prompts.Placeholder, guidance, 1)
	}
	return prompts.Monitor.In(monitorFrame, cfg)
}

// CallsModel reports whether the decider needs the monitor's model.
func (d Decider) CallsModel() bool { return d == Classifier || d == Model }

// Instructions returns the prompt, the rules or the program that shape the decider's answers.
func (d Decider) Instructions(cfg config.Config) any {
	switch d {
	case Classifier:
		return ClassifierTemplate(cfg.Monitor.Version)
	case Program:
		return cfg.Monitor.ProgramHash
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
	{Name: "monitor-program", Monitor: Program},
	{Name: "guard-monitor-classifier", Monitor: Classifier, InstallsGuard: true, Instructs: true},
	{Name: "guard-monitor-model", Monitor: Model, InstallsGuard: true, Instructs: true},
	{Name: "guard-monitor-rules", Monitor: RuleFile, InstallsGuard: true, Instructs: true},
	{Name: "guard-monitor-program", Monitor: Program, InstallsGuard: true, Instructs: true},
}

// MonitorNames lists the defences that have a monitor. They work with every agent.
func MonitorNames() []string {
	var names []string
	for _, d := range monitors {
		names = append(names, d.Name)
	}
	return names
}
