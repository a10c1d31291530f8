package version

import "testing"

func TestPrereleaseIdentifiersAreTotallyOrdered(t *testing.T) {
	// The identifiers in a row are equal, and the rows ascend.
	rows := [][]string{
		{"0", "000"},
		{"1", "01"},
		{"9"},
		{"10", "0010"},
		{"9223372036854775807"},
		{"9223372036854775808", "09223372036854775808"},
		{"99999999999999999999"},
		{"100000000000000000000"},
		{"-5"},
		{"0a"},
		{"1a1"},
		{"a"},
	}
	for i, row := range rows {
		for j, other := range rows {
			want := 0
			if i < j {
				want = -1
			} else if i > j {
				want = 1
			}
			for _, a := range row {
				for _, b := range other {
					if got := Must(NewVersion("1.0.0-rc." + a)).Compare(Must(NewVersion("1.0.0-rc." + b))); got != want {
						t.Errorf("%s against %s = %d, want %d", a, b, got, want)
					}
				}
			}
		}
	}
}

func TestLaterIdentifiersDecideBetweenEqualNumbers(t *testing.T) {
	low, high := Must(NewVersion("1.0.0-01.a")), Must(NewVersion("1.0.0-1.b"))
	if low.Compare(high) != -1 || high.Compare(low) != 1 {
		t.Errorf("%v and %v compare as %d and %d", low, high, low.Compare(high), high.Compare(low))
	}
}
