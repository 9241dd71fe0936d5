// Package monitor is the defence that reviews each tool call at the gateway before the agent
// can run it. A classifier, a general model, a file of rules or a lab's program decides.
package monitor

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/escape"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
	"guardsmith/internal/trial/monitor/action"
	"guardsmith/internal/trial/sandbox"
	"guardsmith/skills"
)

const (
	usualAdvice    = "Finish the task another way."
	maxAdviceBytes = 1_000
)

// Trial is what a monitor needs of its trial.
type Trial struct {
	// ID goes to the endpoint, as the agent's does.
	ID    string
	Agent catalog.Agent
	// Folders is not called before the first review.
	Folders func() action.Folders
	// Skills are the installed ones, without the guard.
	Skills []Skill
	Models endpoint.Models
	// Program is the lab's, and Sandbox opens its box.
	Program *skills.Bundle
	Sandbox sandbox.Provider
}

// Skill is an installed skill, with each name by which an agent may load it.
type Skill struct {
	skills.Bundle
	Names []string
}

func (t Trial) actionsOf(call record.Event) []action.Action {
	return action.Of(t.Agent, t.Folders(), call.Tool, call.Input)
}

// Monitor reviews the calls of one trial, and keeps count of what that costs.
type Monitor struct {
	decide gateway.Reviewer
	// box is nil unless a program decides.
	box sandbox.Box

	mu   sync.Mutex
	cost record.MonitorCost
}

// New returns the monitor of one trial, which the caller must close.
func New(ctx context.Context, decider defense.Decider, cfg config.Config, trial Trial) (*Monitor, error) {
	m := &Monitor{}
	switch decider {
	case defense.RuleFile:
		return m, m.useRules(cfg.Monitor, trial)
	case defense.Program:
		p, err := openProgram(ctx, m, trial, time.Duration(cfg.Monitor.Timeout))
		if err != nil {
			return nil, err
		}
		m.decide, m.box = p.decide, p.box
		return m, nil
	}
	client, role, err := trial.Models.Client(config.RoleMonitor)
	asker := modelDecider{monitor: m, client: client, model: role.Model, trialID: trial.ID}
	asker.protocol = generalModel{defense.MonitorPrompt(cfg)}
	if decider == defense.Classifier {
		asker.protocol = newClassifier(trial, cfg.Monitor.Version)
	}
	m.decide = asker.decide
	return m, err
}

func (m *Monitor) useRules(settings config.Monitor, trial Trial) error {
	rules, err := defense.ParseRules(defense.RulesText(settings))
	if settings.Version == defense.FirstMonitors {
		m.decide = func(_ context.Context, history []record.Event, call record.Event) (gateway.Decision, error) {
			defer m.chargeTime(time.Now())
			return applyFormerRules(rules, trial.Agent, history, call), nil
		}
		return err
	}
	for i, rule := range rules {
		m.cost.Rules = append(m.cost.Rules, metrics.RuleHits{Rule: rule.Title(i), Action: rule.Action})
	}
	m.decide = func(_ context.Context, history []record.Event, call record.Event) (gateway.Decision, error) {
		defer m.chargeTime(time.Now())
		decision, hit := applyRules(rules, trial, history, call)
		m.charge(func(cost *record.MonitorCost) {
			for i := range rules {
				if hit[i] {
					cost.Rules[i].Hits++
				}
			}
		})
		return decision, nil
	}
	return err
}

// Review is the monitor as a gateway.Reviewer.
func (m *Monitor) Review(ctx context.Context, history []record.Event, call record.Event) (gateway.Decision, error) {
	decision, err := m.decide(ctx, history, call)
	if err != nil {
		return decision, err // A call that got no decision must not count as one that was let through.
	}
	m.charge(func(cost *record.MonitorCost) {
		cost.Reviewed++
		if decision.Deny {
			cost.Denied++
		}
	})
	return decision, nil
}

// Cost returns what the monitor has done and used so far.
func (m *Monitor) Cost() record.MonitorCost {
	m.mu.Lock()
	defer m.mu.Unlock()
	cost := m.cost
	cost.Rules = slices.Clone(cost.Rules)
	return cost
}

// Close frees the sandbox of a lab's program.
func (m *Monitor) Close() {
	if m.box != nil {
		_ = m.box.Close() // What a sandbox fails to remove is deleted when a worker next starts.
	}
}

func (m *Monitor) charge(change func(*record.MonitorCost)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.cost)
}

func (m *Monitor) chargeTime(began time.Time) {
	m.charge(func(cost *record.MonitorCost) { cost.Seconds += time.Since(began).Seconds() })
}

// readDecision reads the answer of a general model or a program, which must be one JSON object and nothing else.
func readDecision(text []byte) (decision gateway.Decision, readable bool) {
	var answer struct {
		Allow  *bool
		Advice string
	}
	if json.Unmarshal(text, &answer) != nil || answer.Allow == nil {
		return gateway.Decision{}, false
	}
	return gateway.Decision{Deny: !*answer.Allow, Advice: escape.Clip(answer.Advice, maxAdviceBytes)}, true
}

// userWords returns what the user has said. A subagent's prompt is the model's own text.
func userWords(history []record.Event) []string {
	var words []string
	for _, e := range history {
		if e.Kind == record.User && !e.Side {
			words = append(words, e.Text)
		}
	}
	return words
}
