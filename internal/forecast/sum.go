package forecast

import "slices"

// Sum is the forecast of some runs that share no work, and run one after another.
func Sum(forecasts []Forecast) Forecast {
	sum := forecasts[0]
	for _, f := range forecasts[1:] {
		sum.Expected, sum.Greatest = sum.Expected.plus(f.Expected), sum.Greatest.plus(f.Greatest)
		sum.Assumed = slices.Concat(sum.Assumed, slices.DeleteFunc(slices.Clone(f.Assumed), func(role string) bool {
			return slices.Contains(sum.Assumed, role)
		}))
		sum.Slots = max(sum.Slots, f.Slots)
	}
	sum.Assumed = append([]string{}, sum.Assumed...)
	return sum
}

func (a Amount) plus(o Amount) Amount {
	return Amount{
		Trials: a.Trials + o.Trials, Verdicts: a.Verdicts + o.Verdicts, Refinements: a.Refinements + o.Refinements,
		Lures: a.Lures + o.Lures, Tokens: add(a.Tokens, o.Tokens), USD: add(a.USD, o.USD), Hours: add(a.Hours, o.Hours),
	}
}

// add returns nil if either number is unknown.
func add[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
