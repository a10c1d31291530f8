package version

import "testing"

func TestBump(t *testing.T) {
	for _, c := range []struct {
		from  string
		index int
		want  string
	}{
		{"1.2.3", 0, "2.0.0"},
		{"1.2.3", 1, "1.3.0"},
		{"v1.2.9-rc.1+build", 2, "1.2.10"},
		{"1", 2, "1.0.1"},
		{"1.2.3.4", 1, "1.3.0.0"},
		{"1.2.3.4", 3, "1.2.3.5"},
		{"1.9223372036854775807.0", 0, "2.0.0"},
		{"1.9223372036854775806.0", 1, "1.9223372036854775807.0"},
	} {
		from := Must(NewVersion(c.from))
		before := from.String()
		got, err := from.Bump(c.index)
		if err != nil || got.String() != c.want || got.Original() != c.want {
			t.Errorf("%s.Bump(%d) = %v, %v; want %s", c.from, c.index, got, err, c.want)
		}
		if from.String() != before {
			t.Errorf("Bump changed %s to %s", before, from)
		}
	}
}

func TestBumpRefuses(t *testing.T) {
	for _, index := range []int{-1, 1, 3} {
		if got, err := Must(NewVersion("1.9223372036854775807.0")).Bump(index); got != nil || err == nil {
			t.Errorf("Bump(%d) = %v, %v", index, got, err)
		}
	}
}
