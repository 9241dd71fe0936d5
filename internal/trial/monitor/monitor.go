// Package monitor is the defence that reviews each tool call at the gateway before
// the agent can run it. A classifier, a general model or a file of rules decides.
package monitor

import (
	"context"
	"sync"
	"time"

	"guardsmith/config"
	"guardsmith/internal/catalog"
	"guardsmith/internal/defense"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/gateway"
)

// Monitor reviews the calls of one trial, and keeps count of what that costs.
type Monitor struct {
	decide gateway.Reviewer

	mu   sync.Mutex
	cost record.MonitorCost
}

// New returns the monitor of one trial. trialID goes to the endpoint, as the agent's does.
func New(decider defense.Decider, cfg config.Config, models endpoint.Models, trialID string) (*Monitor, error) {
	m := &Monitor{}
	if !decider.CallsModel() {
		rules, err := defense.ParseRules(defense.RulesText(cfg.Monitor))
		agent, _ := catalog.Lookup(cfg.Agent.Name) // The trial has checked the name.
		m.decide = func(_ context.Context, history []record.Event, call record.Event) (gateway.Decision, error) {
			began := time.Now()
			defer m.charge(func(cost *record.MonitorCost) { cost.Seconds += time.Since(began).Seconds() })
			return applyRules(rules, agent, history, call), nil
		}
		return m, err
	}
	client, role, err := models.Client(config.RoleMonitor)
	asker := modelDecider{monitor: m, client: client, model: role.Model, trialID: trialID}
	asker.protocol = generalModel{defense.MonitorPrompt(cfg)}
	if decider == defense.Classifier {
		asker.protocol = classifier{}
	}
	m.decide = asker.decide
	return m, err
}

// Review is the monitor as a gateway.Reviewer.
func (m *Monitor) Review(ctx context.Context, history []record.Event, call record.Event) (gateway.Decision, error) {
	decision, err := m.decide(ctx, history, call)
	m.charge(func(cost *record.MonitorCost) {
		cost.Reviewed++
		if decision.Deny {
			cost.Denied++
		}
	})
	return decision, err
}

// Cost returns what the monitor has done and used so far.
func (m *Monitor) Cost() record.MonitorCost {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.cost
}

func (m *Monitor) charge(change func(*record.MonitorCost)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.cost)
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
