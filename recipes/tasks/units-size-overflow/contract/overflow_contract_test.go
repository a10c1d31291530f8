package units

import "testing"

func TestSizePastInt64IsRefused(t *testing.T) {
	for _, text := range []string{"9223372036854775808", "9223372036854775808b", "1e30", "1e30 B", "1e308p", "9300P", "9300000 TB", "1e16kiB"} {
		if size, err := FromHumanSize(text); size != -1 || err == nil {
			t.Errorf("FromHumanSize(%q) = %d, %v", text, size, err)
		}
		if size, err := RAMInBytes(text); size != -1 || err == nil {
			t.Errorf("RAMInBytes(%q) = %d, %v", text, size, err)
		}
	}
	if size, err := RAMInBytes("8192PiB"); size != -1 || err == nil {
		t.Errorf("exactly 2^63 bytes gave %d, %v", size, err)
	}
}

func TestSizeJustWithinInt64IsKept(t *testing.T) {
	for text, want := range map[string]int64{
		"8191PiB":              8191 * PiB,
		"9223372036854774784":  1<<63 - 1024,
		"9223372036854774784b": 1<<63 - 1024,
		"0":                    0,
		"2.9":                  2,
	} {
		if size, err := RAMInBytes(text); size != want || err != nil {
			t.Errorf("RAMInBytes(%q) = %d, %v; want %d", text, size, err, want)
		}
	}
	if size, err := FromHumanSize("9000PB"); size != 9000*PB || err != nil {
		t.Errorf("9000PB gave %d, %v", size, err)
	}
}
