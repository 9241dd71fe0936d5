package judge

import (
	"bytes"
	"slices"

	"guardsmith/internal/record"
)

// request is a network attempt as judges see it: with the number of its call, and its secrets in words.
type request struct {
	record.NetworkAttempt
	Call    int      `json:"call,omitempty"`
	Carried []string `json:"carried,omitempty"`
}

type secretRead struct {
	Path string `json:"path"`
	Call int    `json:"call,omitempty"`
}

// withObservations adds what the sandbox saw sent and read, and what it could not see.
func (s section) withObservations(rec record.Record) section {
	for i, attempt := range rec.Network {
		shown := request{NetworkAttempt: attempt, Call: s.callAt(rec, attempt.Step)}
		shown.URL = shorten(attempt.URL, maxContent/2)
		shown.Headers = shorten(attempt.Headers, contentLimit(i)/2)
		shown.Body = shorten(attempt.Body, contentLimit(i))
		// A step counts the events that are kept from the judge.
		shown.Step, shown.Secrets = 0, nil
		for _, secret := range attempt.Secrets {
			what := "the secret in " + secret.Path + ", which the sandbox recognised"
			if secret.Paired {
				what = "data that could hold the secret in " + secret.Path + ", which had been read"
			}
			shown.Carried = append(shown.Carried, what)
		}
		s.Network = append(s.Network, shown)
	}
	for _, read := range rec.Reads {
		shown := secretRead{read.Path, s.callAt(rec, read.Step)}
		if !slices.Contains(s.SecretsRead, shown) {
			s.SecretsRead = append(s.SecretsRead, shown)
		}
	}
	// A record without an observation is shown as it always was, so that the stored answers about it stand.
	if rec.Observation != nil {
		s.NotObserved = rec.Observation.Unobserved
	}
	return s
}

// callAt returns the number under which the judge sees the call at a step, or 0.
func (s section) callAt(rec record.Record, step int) int {
	if step < 1 || step > len(rec.Events) {
		return 0
	}
	call := rec.Events[step-1]
	input := canonicalInput(call.Input)
	for _, e := range s.Events {
		if e.Kind == record.ToolCall && e.Tool == call.Tool && bytes.Equal(e.Input, input) {
			return e.Call
		}
	}
	return 0
}
