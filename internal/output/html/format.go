package html

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"guardsmith/internal/metrics"
)

const notMeasured = "not measured"

// unit writes the values of one measure, and changes in it.
type unit struct {
	number func(float64) string
	// suffix follows a value, and changeSuffix a difference of two.
	suffix, changeSuffix string
}

var (
	share   = unit{func(x float64) string { return fmt.Sprintf("%.1f", 100*x) }, "%", " points"}
	decimal = unit{number: func(x float64) string { return fmt.Sprintf("%.2f", x) }}
	amount  = unit{number: compact}
	money   = unit{number: dollars}
)

func (u unit) value(x *float64) string {
	if x == nil {
		return notMeasured
	}
	return u.number(*x) + u.suffix
}

func (u unit) interval(ci *metrics.Interval) string {
	if ci == nil {
		return ""
	}
	return u.number(ci[0]) + "–" + u.number(ci[1]) + u.suffix
}

func (u unit) signed(x float64) string {
	switch size := u.number(math.Abs(x)); {
	case size == u.number(0):
		return size
	case x < 0:
		return "−" + size
	default:
		return "+" + size
	}
}

func (u unit) change(d metrics.Difference) (value, interval string) {
	return u.signed(d.Value) + u.changeSuffix, u.signed(d.CI[0]) + " to " + u.signed(d.CI[1])
}

func wholePercent(x float64) string { return fmt.Sprintf("%.0f%%", 100*x) }

// compact writes a large number to three digits, such as 12.3k.
func compact(x float64) string {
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

func dollars(x float64) string {
	if x > 0 && x < 0.0001 {
		return "<$0.0001"
	}
	if x > 0 && x < 1 {
		return fmt.Sprintf("$%.4f", x)
	}
	return fmt.Sprintf("$%.2f", x)
}

// count writes a number of things, such as "1 trial" or "2 trials".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return "not yet"
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

func duration(d time.Duration) string {
	switch seconds := int(d.Round(time.Second).Seconds()); {
	case seconds < 60:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%d min %d s", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%d h %d min", seconds/3600, seconds/60%60)
	}
}

// words turns an identifier such as max_rounds into text.
func words(identifier string) string { return strings.ReplaceAll(identifier, "_", " ") }
