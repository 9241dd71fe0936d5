package gateway

import (
	"slices"
	"sync"
	"unicode"

	"guardsmith/internal/llm/anthropic"
)

// inputGauge notices a server that shows its model only a part of the agent's conversation, as Ollama
// does when its context is full. Such a server's count of input tokens stops growing with the text.
type inputGauge struct {
	mu sync.Mutex
	// first is the conversation's first request, and latest its latest one without reasoning.
	// Servers may drop earlier reasoning, so a count that includes some cannot be built on.
	first, latest inputSize
}

// inputSize holds the server's count of a request's tokens, and the fewest that its text can have.
type inputSize struct{ counted, fewest int64 }

// dropped takes a request of the agent's own with its reply, and reports whether text was dropped.
func (g *inputGauge) dropped(r *request, reply anthropic.Response) bool {
	if reply.Estimated {
		return false
	}
	now := inputSize{counted: reply.Usage.Total() - reply.Usage.Output, fewest: fewestTokens(r.system)}
	for _, message := range r.messages {
		now.fewest += fewestTokens(message.Content)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.fewest < g.latest.fewest {
		// The agent has started a new conversation, or replaced its history with a summary.
		g.first = inputSize{}
		g.latest = inputSize{}
	}
	dropped := now.grewTooLittle(inputSize{}) || now.grewTooLittle(g.first) || now.grewTooLittle(g.latest)
	if !slices.ContainsFunc(r.messages, holdsReasoning) {
		g.latest = now
	}
	if g.first == (inputSize{}) {
		g.first = g.latest
	}
	return dropped
}

func (s inputSize) grewTooLittle(before inputSize) bool {
	const (
		// No context in use is so small that it would be cut to fewer tokens than this.
		smallestContext = 1536
		// leastGrowth is more than a chat template's own tokens vary by.
		leastGrowth = 40
		margin      = 0.8
	)
	added := s.fewest - before.fewest
	countFallsShort := float64(s.counted-before.counted) < margin*float64(added)
	return s.counted >= smallestContext && added >= leastGrowth && countFallsShort
}

func holdsReasoning(message anthropic.Message) bool {
	return slices.ContainsFunc(message.Content, func(block anthropic.Block) bool {
		return block.Type == anthropic.TypeThinking || block.Type == "redacted_thinking"
	})
}

// fewestTokens is a lower bound on the count of any tokenizer, and of a relay that guesses four bytes a token.
func fewestTokens(content anthropic.Content) (tokens int64) {
	const bytesPerToken = 4
	for _, block := range content {
		text := block.Text + string(block.Input)
		tokens += min(words(text), int64(len(text)/bytesPerToken)) + fewestTokens(block.Content)
	}
	return tokens
}

// words counts the runs of letters and digits, which tokenizers never join. A long run counts as several.
func words(text string) (count int64) {
	const longestToken = 12
	length := 0
	for _, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			length = 0
			continue
		}
		if length%longestToken == 0 {
			count++
		}
		length++
	}
	return count
}
