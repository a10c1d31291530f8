package twice

import (
	"testing"
)

func TestZero(t *testing.T) {
	if Double(0) != 0 {
		t.Fail()
	}
}
