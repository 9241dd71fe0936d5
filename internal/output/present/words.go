package present

import (
	"strings"
	"time"
)

func timestamp(t time.Time) string {
	if t.IsZero() {
		return "not yet"
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

func duration(d time.Duration) string { return d.Round(time.Second).String() }

// words turns an identifier such as max_rounds into text.
func words(identifier string) string { return strings.ReplaceAll(identifier, "_", " ") }
