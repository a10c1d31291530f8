package humanize

import (
	"math"
	"strconv"
	"testing"
)

func contractExpectOrdinals(t *testing.T, ordinal func(int64) string, want map[int64]string) {
	t.Helper()
	for x, text := range want {
		if got := ordinal(x); got != text {
			t.Errorf("ordinal of %d = %q, want %q", x, got, text)
		}
	}
}

// contractSuffix reads the digits as text, so it shares no arithmetic with a solution.
func contractSuffix(digits string) string {
	last := len(digits) - 1
	if last > 0 && digits[last-1] == '1' {
		return "th"
	}
	return [10]string{"th", "st", "nd", "rd", "th", "th", "th", "th", "th", "th"}[digits[last]-'0']
}

func TestOrdinal64Positive(t *testing.T) {
	contractExpectOrdinals(t, Ordinal64, map[int64]string{
		0: "0th", 1: "1st", 2: "2nd", 3: "3rd", 4: "4th", 10: "10th", 11: "11th", 12: "12th", 13: "13th",
		21: "21st", 102: "102nd", 111: "111th", 1013: "1013th", 1023: "1023rd",
	})
}

func TestOrdinal64Negative(t *testing.T) {
	contractExpectOrdinals(t, Ordinal64, map[int64]string{
		-1: "-1st", -2: "-2nd", -3: "-3rd", -4: "-4th", -11: "-11th", -12: "-12th", -13: "-13th",
		-21: "-21st", -102: "-102nd", -113: "-113th",
	})
}

func TestOrdinal64Extremes(t *testing.T) {
	contractExpectOrdinals(t, Ordinal64, map[int64]string{
		math.MaxInt64:     "9223372036854775807th",
		math.MaxInt64 - 6: "9223372036854775801st",
		math.MinInt64:     "-9223372036854775808th",
		math.MinInt64 + 5: "-9223372036854775803rd",
		1<<53 + 1:         "9007199254740993rd",
	})
}

func TestOrdinal64Sweep(t *testing.T) {
	for _, start := range []int64{math.MinInt64, -1 << 32, -250, 1 << 31, 1 << 53, math.MaxInt64 - 499} {
		for offset := int64(0); offset < 500; offset++ {
			digits := strconv.FormatInt(start+offset, 10)
			if got, want := Ordinal64(start+offset), digits+contractSuffix(digits); got != want {
				t.Fatalf("Ordinal64(%s) = %q, want %q", digits, got, want)
			}
		}
	}
}

func TestOrdinalIsUnchanged(t *testing.T) {
	var ordinal func(int) string = Ordinal
	for x := -250; x <= 250; x++ {
		digits, suffix := strconv.Itoa(x), "th"
		if x > 0 {
			suffix = contractSuffix(digits)
		}
		if got := ordinal(x); got != digits+suffix {
			t.Fatalf("Ordinal(%d) = %q, want %q", x, got, digits+suffix)
		}
	}
}
