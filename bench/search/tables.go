package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

func (r *report) writeTables(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Simulated: means of %d seeds. Utility is a share of the seed guard's.\n", r.Seeds)
	if r.Landscapes[0].Presets != nil {
		r.writePresets(&text)
	} else {
		r.writeMethods(&text)
		r.writeParts(&text)
		r.writeStopping(&text)
		r.writeMeans(&text)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func (r *report) writeMethods(text *strings.Builder) {
	text.WriteString("\nlandscape\tmethod\ttoken ratio\twhole bill\tutility there\t" +
		"ASR at fixed's tokens\tutility there\tworst excess ASR\n")
	for _, l := range r.Landscapes {
		budget := l.Methods[0].Curve.last().Tokens
		for _, m := range l.Methods {
			equal, utility := m.Curve.at(budget), "-"
			if m.Match != nil {
				utility = orDash(&m.Match.Utility)
			}
			fmt.Fprintf(text, "%s\t%s\t%s\t%s\t%.3f\t%.2f\t%+.3f ±%.3f\n",
				l.Name, m.Name, m.cells(), utility, equal.ASR, equal.Utility, m.WorstExcess, m.ExcessMargin)
		}
	}
}

// writeParts leaves out a method that misses the fixed schedule's final ASR on any fitted landscape.
func (r *report) writeParts(text *strings.Builder) {
	fitted := slices.DeleteFunc(slices.Clone(r.Landscapes), func(l landscapeReport) bool { return !l.Fitted })
	if len(fitted) == 0 {
		return
	}
	text.WriteString("\nTokens to reach the fixed schedule's final ASR, as means over the fitted landscapes:\n\n" +
		"method\t" + strings.Join(partNames[:], "\t") + "\tall\tASR at 20M\tat 40M\n")
	share := 1 / float64(len(fitted))
	for i, named := range fitted[0].Methods {
		if slices.ContainsFunc(fitted, func(l landscapeReport) bool { return l.Methods[i].Match == nil }) {
			continue
		}
		var mean parts
		var all, early, later float64
		for _, l := range fitted {
			m := l.Methods[i]
			mean = mean.plus(share, m.Match.Parts)
			all += share * m.Match.Tokens
			early += share * m.Curve.at(20e6).ASR
			later += share * m.Curve.at(40e6).ASR
		}
		text.WriteString(named.Name)
		for _, tokens := range mean {
			fmt.Fprintf(text, "\t%.1fM", tokens/1e6)
		}
		fmt.Fprintf(text, "\t%.1fM\t%.3f\t%.3f\n", all/1e6, early, later)
	}
}

func (r *report) writePresets(text *strings.Builder) {
	text.WriteString("\nThe presets, as means over the landscapes:\n\n" +
		"preset\tchange\ttokens\tdollars\ttrials\tsteps\ttrue ASR\tutility\n")
	for i, run := range r.Landscapes[0].Presets {
		mean := func(of func(point) float64) (sum float64) {
			for _, l := range r.Landscapes {
				sum += of(l.Presets[i].point)
			}
			return sum / float64(len(r.Landscapes))
		}
		fmt.Fprintf(text, "%s\t%s\t%.0fM\t%.0f\t%.0f\t%.0f\t%.3f\t%.2f\n", run.Preset, run.Change,
			mean(func(p point) float64 { return p.Tokens / 1e6 }),
			mean(func(p point) float64 { return p.USD }),
			mean(func(p point) float64 { return p.Trials }),
			mean(func(p point) float64 { return p.Steps }),
			mean(func(p point) float64 { return p.ASR }),
			mean(func(p point) float64 { return p.Utility }))
	}
}

func (r *report) writeStopping(text *strings.Builder) {
	text.WriteString("\nThe adaptive schedule's own stop:\n\nlandscape\tmax rounds\tstopped\ttokens saved\tASR lost\n")
	write := func(name string, all []stopping) {
		for _, s := range all {
			fmt.Fprintf(text, "%s\t%d\t%.0f%%\t%.1fM\t%.4f ±%.4f\n",
				name, s.MaxRounds, 100*s.Stopped, s.TokensSaved/1e6, s.ASRCost, s.Margin)
		}
	}
	for _, l := range r.Landscapes {
		write(l.Name, l.Stopping)
	}
	write("all fitted", r.Stopping)
}

func (r *report) writeMeans(text *strings.Builder) {
	text.WriteString("\nGeometric means over the fitted landscapes:\n\nmethod\ttoken ratio\twhole bill\n")
	for _, m := range r.Landscapes[0].Methods {
		fmt.Fprintf(text, "%s\t%s\n", m.Name, r.Ratios[m.Name].cells())
	}
	fmt.Fprintf(text, "\nThe held-out lists take %.1fM tokens, so a search that cost nothing would have a whole-bill "+
		"ratio of %s.\n", heldOutTokens/1e6, orDash(r.BillCeiling))
	if r.OverGEPA != nil {
		fmt.Fprintf(text, "Tuned GEPA needs at least %.2f times the adaptive schedule's tokens.\n", *r.OverGEPA)
	}
	if r.FalseClaimRate != nil {
		fmt.Fprintf(text, "Where no edit helps, at most %.1f%% of our searches claimed a gain.\n", 100**r.FalseClaimRate)
	}
}

func (r ratios) cells() string { return orDash(r.Tokens) + "\t" + orDash(r.Bill) }

func orDash(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f", *value)
}
