package figure

import "guardsmith/internal/spend"

// Alone writes what a run would have cost alone, or "" until it has ended.
func Alone(alone *spend.Alone) string {
	if alone == nil {
		return ""
	}
	text := Int(alone.Tokens) + " tokens"
	if alone.USD != nil {
		text += ", " + Dollars(alone.USD)
	}
	if alone.AtLeast {
		return "at least " + text
	}
	return text
}
