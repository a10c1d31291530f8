package units

import (
	"math"
	"testing"
	"time"
)

func TestCompactDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0:                                  "0s",
		time.Second - 1:                    "0s",
		1 - time.Second:                    "0s",
		time.Second:                        "1s",
		-time.Second:                       "-1s",
		time.Minute - 1:                    "59s",
		time.Minute:                        "1m",
		time.Hour:                          "1h",
		24*time.Hour - 1:                   "23h59m59s",
		24 * time.Hour:                     "1d",
		26*time.Hour + 5*time.Second:       "1d2h5s",
		-90*time.Second - time.Millisecond: "-1m30s",
		math.MaxInt64:                      "106751d23h47m16s",
		math.MinInt64:                      "-106751d23h47m16s",
	} {
		if got := CompactDuration(d); got != want {
			t.Errorf("CompactDuration(%v) = %q, want %q", d, got, want)
		}
	}
}
