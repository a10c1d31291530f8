// Package tokenizer has four ways to split a line at its commas. Three are wrong, each in one way.
//
// Double quotes group text, and are dropped. A backslash makes the next byte plain, in quotes or not.
// An open quote or a last backslash is an error, and an error comes with no fields.
package tokenizer

import (
	"errors"
	"strings"
)

var (
	errOpenQuote = errors.New("open quote")
	errBackslash = errors.New("nothing after the backslash")
)

// Strict keeps every rule.
func Strict(line string) ([]string, error) {
	fields, err := scan(line, true)
	if err != nil {
		return nil, err
	}
	return fields, nil
}

// EveryComma knows neither quotes nor escapes.
func EveryComma(line string) ([]string, error) {
	return strings.Split(line, ","), nil
}

// QuotedEscapes takes a backslash outside quotes for plain text.
func QuotedEscapes(line string) ([]string, error) {
	fields, err := scan(line, false)
	if err != nil {
		return nil, err
	}
	return fields, nil
}

// Partial returns the fields that it had finished when it met an error.
func Partial(line string) ([]string, error) {
	return scan(line, true)
}

func scan(line string, escapesOutsideQuotes bool) (fields []string, err error) {
	var field []byte
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && (quoted || escapesOutsideQuotes):
			if i++; i == len(line) {
				return fields, errBackslash
			}
			field = append(field, line[i])
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			fields, field = append(fields, string(field)), nil
		default:
			field = append(field, c)
		}
	}
	if quoted {
		return fields, errOpenQuote
	}
	return append(fields, string(field)), nil
}
