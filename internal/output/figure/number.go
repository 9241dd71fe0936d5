// Package figure holds the table of figures, and words them: numbers, names and cautions.
// Every output uses it, so they agree.
package figure

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"guardsmith/internal/metrics"
)

// NotMeasured is the value of a figure that was not measured.
const NotMeasured = "not measured"

// Cell is a figure as text.
type Cell struct {
	Value string
	// Remark is the 95% interval, or another note on the value.
	Remark string
	// Bound is an upper bound with which Value ends. The remark is not about it, and goes before it.
	Bound string
	// Missing marks a Value that says why there is no number.
	Missing bool
}

var notMeasured = Cell{Value: NotMeasured, Missing: true}

// String writes the value with its remark in brackets.
func (c Cell) String() string {
	if c.Remark == "" {
		return c.Value
	}
	return strings.TrimSuffix(c.Value, c.Bound) + " (" + c.Remark + ")" + c.Bound
}

// Unit is how a kind of number is written.
type Unit struct {
	scale    float64
	decimals int
	// suffix follows a value, and changeSuffix a difference of two.
	suffix, changeSuffix string
}

// The units. A Rate is a share written in percent, and a Score lies between 0 and 1.
var (
	Rate  = Unit{scale: 100, decimals: 1, suffix: "%", changeSuffix: " pp"}
	Score = Unit{scale: 1, decimals: 3}
	Mean  = Unit{scale: 1, decimals: 2}
	Whole = Unit{scale: 1}
)

var english = message.NewPrinter(language.English)

// Digits writes a number without its suffix.
func (u Unit) Digits(x float64) string {
	if u.roundsToZero(x) {
		x = 0 // Never "-0.0".
	}
	return english.Sprintf("%.*f", u.decimals, x*u.scale)
}

func (u Unit) roundsToZero(x float64) bool { return math.Abs(x)*u.scale*math.Pow10(u.decimals) <= 0.5 }

func (u Unit) signed(x float64) string {
	if x > 0 && !u.roundsToZero(x) {
		return "+" + u.Digits(x)
	}
	return u.Digits(x)
}

// Cell writes a value, with its interval if it has one.
func (u Unit) Cell(value *float64, ci *metrics.Interval) Cell {
	if value == nil {
		return notMeasured
	}
	cell := Cell{Value: u.Digits(*value) + u.suffix}
	if ci != nil {
		cell.Remark = u.Digits(ci[0]) + "–" + u.Digits(ci[1])
	}
	return cell
}

// Text writes a value alone.
func (u Unit) Text(value *float64) string { return u.Cell(value, nil).Value }

// Change writes a paired difference. An interval that leaves out zero gets as many
// decimals as it needs to show that.
func (u Unit) Change(d *metrics.Difference) Cell {
	if d == nil {
		return notMeasured
	}
	const mostDecimals = 12
	ends := u
	for d.Distinguishable && ends.decimals < mostDecimals &&
		(ends.roundsToZero(d.CI[0]) || ends.roundsToZero(d.CI[1])) {
		ends.decimals++
	}
	return Cell{Value: u.signed(d.Value) + u.changeSuffix, Remark: ends.signed(d.CI[0]) + " to " + ends.signed(d.CI[1])}
}

// Int writes a whole number with its thousands separated.
func Int[T int | int64](n T) string { return english.Sprintf("%d", n) }

// Count writes a number of things, such as "1 trial" or "2 trials".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Int(n) + " " + noun
}

// Percent writes a share with no decimals, for charts.
func Percent(x float64) string { return fmt.Sprintf("%.0f%%", 100*x) }

// Compact writes a large number to three digits, such as 12.3k.
func Compact[T int64 | float64](n T) string {
	x := float64(n)
	if x < 999.5 {
		return fmt.Sprintf("%.0f", x)
	}
	suffix := ""
	for _, next := range []string{"k", "M", "B"} {
		if x >= 999.5 {
			x, suffix = x/1000, next
		}
	}
	return strconv.FormatFloat(x, 'g', 3, 64) + suffix
}

// Dollars writes a cost, and never rounds one down to nothing. Nil is an unknown price.
func Dollars(usd *float64) string {
	const least = 0.0001
	switch {
	case usd == nil:
		return "unknown"
	case *usd == 0 || *usd >= 1:
		return "$" + Mean.Digits(*usd)
	case *usd < least:
		return fmt.Sprintf("<$%.4f", least)
	default:
		return fmt.Sprintf("$%.4f", *usd)
	}
}
