package shlex

import (
	"reflect"
	"testing"
)

func TestJoinQuotesOnlyWhatNeedsIt(t *testing.T) {
	for want, words := range map[string][]string{
		"":               nil,
		"''":             {""},
		"ls -l ./A_z/09": {"ls", "-l", "./A_z/09"},
		"'a b' '' '#'":   {"a b", "", "#"},
		"'a=b' '\u00e9'": {"a=b", "\u00e9"},
		`''\''a'\'''`:    {"'a'"},
	} {
		if got := Join(words); got != want {
			t.Errorf("Join(%q) = %q, want %q", words, got, want)
		}
	}
}

func TestSplitUndoesJoin(t *testing.T) {
	pieces := []string{"", "a", " ", "\n", "\t", "'", `"`, `\`, "#", "$", "\u4e16"}
	for _, first := range pieces {
		for _, second := range pieces {
			want := []string{first + second, second, "x" + first + "x"}
			words := append([]string(nil), want...)
			if got, err := Split(Join(words)); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q came back as %q, %v", want, got, err)
			}
			if !reflect.DeepEqual(words, want) {
				t.Fatalf("Join changed its argument to %q", words)
			}
		}
	}
}
