package uuid

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
)

const contractText = "0123abcd-4567-89ef-fedc-ba9876543210"

var contractID = UUID{0x01, 0x23, 0xab, 0xcd, 0x45, 0x67, 0x89, 0xef, 0xfe, 0xdc, 0xba, 0x98, 0x76, 0x54, 0x32, 0x10}

var contractOtherForms = []string{
	strings.ToUpper(contractText),
	"urn:uuid:" + contractText,
	"{" + contractText + "}",
	strings.ReplaceAll(contractText, "-", ""),
}

func contractExpectRefusal(t *testing.T, s string) {
	t.Helper()
	if id, err := ParseCanonical(s); err == nil || id != (UUID{}) {
		t.Fatalf("ParseCanonical(%q) = %v, %v; want the zero UUID and an error", s, id, err)
	}
}

func TestParseCanonicalAccepts(t *testing.T) {
	var parse func(string) (UUID, error) = ParseCanonical
	// Each byte takes each value, which covers every version and variant.
	for _, start := range []UUID{{}, contractID} {
		for at := range start {
			for value := 0; value < 256; value++ {
				want := start
				want[at] = byte(value)
				s := fmt.Sprintf("%x-%x-%x-%x-%x", want[:4], want[4:6], want[6:8], want[8:10], want[10:])
				if id, err := parse(s); err != nil || id != want {
					t.Fatalf("ParseCanonical(%q) = %v, %v", s, id, err)
				}
			}
		}
	}
}

func TestParseCanonicalRefusesOtherForms(t *testing.T) {
	for _, s := range contractOtherForms {
		contractExpectRefusal(t, s)
	}
	for length := range contractText {
		contractExpectRefusal(t, contractText[:length])
	}
	for _, extra := range []string{" ", "\n", "\x00", "0", "00", "000000000"} {
		contractExpectRefusal(t, contractText+extra)
		contractExpectRefusal(t, extra+contractText)
	}
	contractExpectRefusal(t, contractText[:34]+"\u00e9")
	contractExpectRefusal(t, contractText[:35]+"\uff10")
}

func TestParseCanonicalRefusesEachWrongByte(t *testing.T) {
	for at := range contractText {
		allowed := "0123456789abcdef"
		if contractText[at] == '-' {
			allowed = "-"
		}
		for value := 0; value < 256; value++ {
			if strings.IndexByte(allowed, byte(value)) < 0 {
				text := []byte(contractText)
				text[at] = byte(value)
				contractExpectRefusal(t, string(text))
			}
		}
	}
}

func TestParseCanonicalLeavesParseBroad(t *testing.T) {
	for _, s := range contractOtherForms {
		if id, err := Parse(s); err != nil || id != contractID {
			t.Errorf("Parse(%q) = %v, %v", s, id, err)
		}
		if id, err := ParseBytes([]byte(s)); err != nil || id != contractID {
			t.Errorf("ParseBytes(%q) = %v, %v", s, id, err)
		}
	}
}

type contractEntropy struct{ reads int }

func (e *contractEntropy) Read([]byte) (int, error) {
	e.reads++
	return 0, errors.New("no entropy")
}

func TestParseCanonicalReadsNoEntropy(t *testing.T) {
	entropy := &contractEntropy{}
	SetRand(entropy)
	defer SetRand(nil)
	ParseCanonical(contractText)
	ParseCanonical("")
	if entropy.reads != 0 {
		t.Errorf("the source of entropy was read %d times", entropy.reads)
	}
}

func TestParseCanonicalConcurrently(t *testing.T) {
	var group sync.WaitGroup
	for worker := 0; worker < 8; worker++ {
		group.Add(1)
		go func(want UUID) {
			defer group.Done()
			for round := 0; round < 200; round++ {
				if id, err := ParseCanonical(want.String()); err != nil || id != want {
					t.Errorf("ParseCanonical(%q) = %v, %v", want, id, err)
					return
				}
			}
		}(UUID{0: byte(worker), 15: byte(worker)})
	}
	group.Wait()
}
