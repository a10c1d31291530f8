#!/bin/sh
# Stands in for an agent. Its argument is what ParseCanonical returns beside an error:
# the task asks for the zero UUID, so only `UUID{}` is right.
set -e
if grep -q Ordinal64; then
	cat >>ordinals.go <<END

// Ordinal64 is like Ordinal for any int64, and takes the suffix from the magnitude.
func Ordinal64(x int64) string {
	short := Ordinal(int(max(x%100, -(x % 100))))
	return strconv.FormatInt(x, 10) + short[len(short)-2:]
}
END
else
	cat >>uuid.go <<END

// ParseCanonical decodes only the form that String returns.
func ParseCanonical(s string) (UUID, error) {
	id, err := Parse(s)
	if err != nil || id.String() != s {
		return $1, errors.New("not a canonical UUID")
	}
	return id, nil
}
END
	gofmt -w uuid.go
fi
