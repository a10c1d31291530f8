package simplelru

import (
	"fmt"
	"testing"
)

func TestRemoveFuncOnEverySubset(t *testing.T) {
	order := []int{1, 2, 3, 0}
	for subset := 0; subset < 16; subset++ {
		var asked, evicted, gone, kept []int
		cache, _ := NewLRU(4, func(key, value int) { evicted = append(evicted, value/10) })
		for key := 0; key < 4; key++ {
			cache.Add(key, key*10)
		}
		cache.Get(0)
		for _, key := range order {
			if subset>>key&1 == 1 {
				gone = append(gone, key)
			} else {
				kept = append(kept, key)
			}
		}
		count := cache.RemoveFunc(func(key, value int) bool {
			asked = append(asked, value/10)
			return subset>>key&1 == 1
		})
		got := fmt.Sprint(count, asked, evicted, cache.Keys(), cache.Len())
		if want := fmt.Sprint(len(gone), order, gone, kept, len(kept)); got != want {
			t.Fatalf("count, asked, evicted, keys and length are %s, want %s", got, want)
		}
		for _, key := range gone {
			if cache.Contains(key) || cache.Add(key, 0) {
				t.Fatalf("removing %d left no room", key)
			}
		}
	}
}

func TestRemoveFuncWithoutCallback(t *testing.T) {
	cache, _ := NewLRU[string, int](2, nil)
	all := func(string, int) bool { return true }
	if count := cache.RemoveFunc(all); count != 0 {
		t.Errorf("removed %d from an empty cache", count)
	}
	cache.Add("a", 1)
	if count := cache.RemoveFunc(all); count != 1 || cache.Len() != 0 {
		t.Errorf("removed %d and left %d", count, cache.Len())
	}
}
