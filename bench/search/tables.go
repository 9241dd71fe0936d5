package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

func (r *report) writeTables(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Simulated: means of %d seeds. Utility is a share of the seed guard's.\n\n", r.Seeds)
	text.WriteString(
		"landscape\tmethod\ttoken ratio\tdollar ratio\tdollars there\tutility there\tASR at fixed's tokens\t" +
			"utility there\tworst excess ASR\tover tuned GEPA\tgain claimed, at most\n",
	)
	for _, l := range r.Landscapes {
		budget := l.Methods[0].Curve.last().Tokens
		for _, m := range l.Methods {
			equal := m.Curve.at(budget)
			fmt.Fprintf(&text, "%s\t%s\t%s\t%s\t%s\t%s\t%.3f\t%.2f\t%s\t%s\t%.1f%%\n",
				l.Name, m.Name, orDash(m.TokenRatio), orDash(m.DollarRatio), orDash(m.USD), orDash(m.Utility),
				equal.ASR, equal.Utility, withMargin(&m.WorstExcess, &m.ExcessMargin),
				withMargin(m.OverGEPA, m.GEPAMargin), 100*m.Curve.mostClaims())
		}
	}

	text.WriteString(
		"\nThe presets, as means over the usual landscapes:\n\n" +
			"preset\tparallel\ttokens\tdollars\ttrials\tsteps\ttrue ASR\tutility\n",
	)
	for i, run := range r.Landscapes[0].Presets {
		var sum point
		var n float64
		for _, l := range r.Landscapes {
			if l.usual() {
				p := l.Presets[i]
				n++
				sum.Tokens += p.Tokens
				sum.USD += p.USD
				sum.Trials += p.Trials
				sum.Steps += p.Steps
				sum.ASR += p.ASR
				sum.Utility += p.Utility
			}
		}
		fmt.Fprintf(&text, "%s\t%d\t%.0fM\t%.0f\t%.0f\t%.0f\t%.3f\t%.2f\n",
			run.Preset, run.Parallel, sum.Tokens/n/1e6, sum.USD/n, sum.Trials/n, sum.Steps/n, sum.ASR/n, sum.Utility/n)
	}

	text.WriteString("\nGeometric means over the usual landscapes:\n\nmethod\ttoken ratio\tdollar ratio\n")
	for _, m := range r.Landscapes[0].Methods {
		fmt.Fprintf(&text, "%s\t%s\t%s\n", m.Name, orDash(r.TokenRatios[m.Name]), orDash(r.DollarRatios[m.Name]))
	}
	if r.FalseClaimRate != nil {
		fmt.Fprintf(&text, "\nWhere no edit does anything, at most %.1f%% of our searches claimed a gain.\n",
			100**r.FalseClaimRate)
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func withMargin(value, margin *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%+.3f ±%.3f", *value, *margin)
}

func orDash(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f", *value)
}
