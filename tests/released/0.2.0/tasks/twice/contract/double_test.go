package twice

import (
	"testing"
)

var wanted = [][2]int{{1, 2}, {21, 42}}

func TestDouble(t *testing.T) {
	for i := 0; i < len(wanted); i++ {
		if got := Double(wanted[i][0]); got != wanted[i][1] {
			t.Errorf("Double(%d) = %d", wanted[i][0], got)
		}
	}
}
