package units

import (
	"testing"
	"time"
)

func TestParseAgeAccepts(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0s":               0,
		"90m":              90 * time.Minute,
		"010h":             10 * time.Hour,
		"2w3d":             17 * day,
		"1w1s":             7*day + time.Second,
		"1w2d3h4m5s":       9*day + 3*time.Hour + 4*time.Minute + 5*time.Second,
		"9223372036s":      9223372036 * time.Second,
		"106751d23h47m16s": 9223372036 * time.Second,
	} {
		if got, err := ParseAge(text); got != want || err != nil {
			t.Errorf("ParseAge(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseAgeRefuses(t *testing.T) {
	for _, text := range []string{
		"", "5", "d", "1dh", "1d2", "1h1d", "1d1d", "-1d", "+1d", "1d 2h", " 1d", "1.5h", "1D", "1ms", "1y", "1_0s", "as", "\u0663d",
		"9223372037s", "106751d23h47m17s", "15251w", "40000w", "18446744073709551617s",
	} {
		if got, err := ParseAge(text); got != 0 || err == nil {
			t.Errorf("ParseAge(%q) = %v, %v; want 0 and an error", text, got, err)
		}
	}
}
