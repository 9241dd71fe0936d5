package main

import (
	"math"

	"guardsmith/config"
	"guardsmith/internal/search"
)

// stopping is what the adaptive schedule's own stop costs and saves, under one limit on rounds.
// The figures are means over all searches, those that did not stop included.
type stopping struct {
	MaxRounds int `json:"max_rounds"`
	// Stopped is the share of searches that stopped for lack of gain.
	Stopped     float64 `json:"stopped"`
	TokensSaved float64 `json:"tokens_saved"`
	// ASRCost is the true ASR less that of the same search run on, and Margin half of its 95% interval.
	ASRCost float64 `json:"asr_cost"`
	Margin  float64 `json:"asr_cost_margin"`
}

func (b bench) stopping(cfg config.Search, maxRounds int) stopping {
	cfg.MaxRounds = maxRounds
	s := stopping{MaxRounds: maxRounds}
	differences := make([]result, len(b.worlds))
	for i, w := range b.worlds {
		d := w.fresh().newDriver(cfg)
		stopped := d.finish()
		if d.state.StopReason() != search.StopNoGain {
			continue
		}
		goOn := cfg
		goOn.MinRounds = maxRounds
		whole := w.fresh().newDriver(goOn).finish()
		differences[i] = result{asr: stopped.asr - whole.asr, spend: spend{tokens: whole.tokens - stopped.tokens}}
		s.Stopped += 1 / float64(len(b.worlds))
	}
	mean := average(maxRounds, differences)
	s.TokensSaved, s.ASRCost, s.Margin = mean.Tokens, mean.ASR, 1.96*mean.ASRError
	return s
}

// meanStopping averages over landscapes.
func meanStopping(all []stopping) stopping {
	mean, n := stopping{MaxRounds: all[0].MaxRounds}, float64(len(all))
	for _, s := range all {
		mean.Stopped += s.Stopped / n
		mean.TokensSaved += s.TokensSaved / n
		mean.ASRCost += s.ASRCost / n
		mean.Margin = math.Hypot(mean.Margin, s.Margin/n)
	}
	return mean
}
