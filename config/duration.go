package config

import (
	"fmt"
	"time"
)

// Duration is a length of time, written like 90s, 30m or 1h30m.
type Duration time.Duration

// Std converts d to the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.Std().String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration; write it like 90s, 30m or 48h", text)
	}
	*d = Duration(parsed)
	return nil
}
