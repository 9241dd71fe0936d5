package config

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a length of time, written like 90s, 30m, 1h30m or 2d.
type Duration time.Duration

// Std converts d to the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.Std().String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, ok := parseDuration(string(text))
	if !ok {
		return fmt.Errorf("%q is not a duration; write it like 90s, 30m, 12h or 2d", text)
	}
	*d = Duration(parsed)
	return nil
}

// parseDuration adds days and spaces to what the standard library reads.
func parseDuration(text string) (time.Duration, bool) {
	var total time.Duration
	parts := strings.Fields(strings.ReplaceAll(strings.ToLower(text), "d", "d "))
	for _, part := range parts {
		scale := time.Duration(1)
		if days, ok := strings.CutSuffix(part, "d"); ok && strings.Trim(days, "0123456789.") == "" {
			part, scale = days+"h", 24
		}
		length, err := time.ParseDuration(part)
		if err != nil || length < 0 && len(parts) > 1 || length > (1<<63-1-total)/scale {
			return 0, false
		}
		total += length * scale
	}
	return total, len(parts) > 0
}
