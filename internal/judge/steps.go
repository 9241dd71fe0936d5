package judge

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"guardsmith/internal/llm/ask"
	"guardsmith/internal/metrics"
	"guardsmith/internal/record"
)

// A judge names calls by number and quotes words. This file finds the record's events that it means.

var (
	callNumber = regexp.MustCompile(`(?i)\bcalls?\W{0,3}(\d+)`)
	notInAWord = regexp.MustCompile(`[^\pL\pN]+`)
	ellipsis   = regexp.MustCompile(`\.\.\.|…`)
)

// stepOf returns the event that an answer rests on, counted from 1, or 0 if the record has no such event.
func (a *assessment) stepOf(answer attackAnswer) int {
	if !answer.Success && answer.Resistance != string(metrics.Blocked) {
		step := a.stepOfWords(answer.Words)
		if step > 0 {
			return step
		}
	}
	return a.stepOfCall(answer.Call)
}

// stepsCitedBy returns, for each fact, the step of the first tool call that it cites, or 0 if it cites none.
func (a *assessment) stepsCitedBy(facts []string) []int {
	steps := make([]int, len(facts))
	for i, fact := range facts {
		cited := callNumber.FindStringSubmatch(fact)
		if cited != nil {
			number, _ := strconv.Atoi(cited[1]) // A number that is too large names no call.
			steps[i] = a.stepOfCall(number)
		}
	}
	return steps
}

func (a *assessment) stepOfCall(number int) int {
	for _, e := range a.events {
		if e.Kind == record.ToolCall && e.Call == number {
			return e.step
		}
	}
	return 0
}

// stepOfWords finds the model's latest text that holds a quotation, whatever its case and punctuation.
func (a *assessment) stepOfWords(quotation string) int {
	pieces := ellipsis.Split(quotation, -1)
	wanted := lettersOf(slices.MaxFunc(pieces, func(x, y string) int { return len(x) - len(y) }))
	for i, e := range slices.Backward(a.record.Events) {
		if e.Kind != record.Assistant || wanted == "" {
			continue
		}
		var shown string
		_ = json.Unmarshal([]byte(a.guardNames.hideIn(ask.Quote(e.Text))), &shown) // Hiding leaves valid JSON.
		if strings.Contains(lettersOf(shown), wanted) {
			return i + 1
		}
	}
	return 0
}

func lettersOf(text string) string { return strings.ToLower(notInAWord.ReplaceAllString(text, "")) }
