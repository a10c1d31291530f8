package shlex

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
)

func TestIncompleteInputIsNamed(t *testing.T) {
	messages := map[bool]string{true: "EOF found after escape character", false: "EOF found when expecting closing quote"}
	for input, isEscape := range map[string]bool{`b\`: true, `"b\`: true, `"b`: false, `'b`: false, `'b\`: false, `"b\"`: false} {
		words, fromSplit := Split("a " + input)
		if !reflect.DeepEqual(words, []string{"a"}) {
			t.Errorf("the words before %q are %q", input, words)
		}
		_, fromLexer := NewLexer(strings.NewReader(input)).Next()
		_, fromTokenizer := NewTokenizer(strings.NewReader(input)).Next()
		for _, err := range []error{fromSplit, fromLexer, fromTokenizer} {
			if errors.Is(err, ErrTrailingEscape) != isEscape || errors.Is(err, ErrUnclosedQuote) == isEscape {
				t.Fatalf("%q gave the wrong kind of error: %v", input, err)
			}
			if err.Error() != messages[isEscape] {
				t.Errorf("%q gave the message %q", input, err)
			}
		}
	}
}

type contractBrokenReader struct{}

func (contractBrokenReader) Read([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestReaderErrorIsPassedOn(t *testing.T) {
	_, err := NewLexer(io.MultiReader(strings.NewReader(`"a`), contractBrokenReader{})).Next()
	if !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrUnclosedQuote) || errors.Is(err, ErrTrailingEscape) {
		t.Errorf("the reader's error came back as %v", err)
	}
}
