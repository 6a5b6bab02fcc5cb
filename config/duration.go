package config

import (
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
)

// Duration is a [time.Duration] that JSON holds as text, such as "1h30m".
type Duration time.Duration

// String returns the form that a file holds.
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		return strings.TrimSuffix(text, "0s")
	}
	return text
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. It refuses a negative duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.TrimSpace(string(text)))
	if err != nil || parsed < 0 {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "bad duration %s: write it like %s", quote(string(text)), durationExamples)
	}
	*d = Duration(parsed)
	return nil
}

const durationExamples = `"90s", "10m" or "1h30m"`
