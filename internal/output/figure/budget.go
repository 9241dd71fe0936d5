package figure

import (
	"fmt"
	"strings"

	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
)

// OverBudget says by how much a budget was passed and what its limit cut off, or returns "".
func OverBudget(over spend.Amount, cutOff int) string {
	var amounts, sentences []string
	if over.Tokens > 0 {
		amounts = append(amounts, Count(int(over.Tokens), "token"))
	}
	if over.USD > 0 {
		amounts = append(amounts, fmt.Sprintf("$%.4f", over.USD))
	}
	if over.Trials > 0 {
		amounts = append(amounts, Count(int(over.Trials), "trial"))
	}
	if len(amounts) > 0 {
		sentences = append(sentences, "The spend passed the budget by "+strings.Join(amounts, " and ")+".")
	}
	if cutOff > 0 {
		sentences = append(sentences, "Trials or refinements cut off by the budget: "+Int(cutOff)+
			". Those attempts are charged and not scored, and run again when the run is resumed with a larger budget.")
	}
	return strings.Join(sentences, " ")
}

func overBudget(run results.Run, _ []metrics.Metrics) string {
	return OverBudget(run.Overrun(), run.Paid.CutOff)
}
