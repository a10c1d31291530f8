package simplelru

import (
	"fmt"
	"math"
	"testing"
)

func TestResizeCountsRealEvictions(t *testing.T) {
	for _, size := range []int{3, 2, 1, 0, -1, -3, math.MinInt} {
		var evicted []int
		cache, _ := NewLRU(2, func(key, _ int) { evicted = append(evicted, key) })
		cache.Add(1, 1)
		cache.Add(2, 2)
		want := []int{1, 2}
		if size >= 2 {
			want = nil
		} else if size == 1 {
			want = want[:1]
		}
		if count := cache.Resize(size); count != len(want) || fmt.Sprint(evicted) != fmt.Sprint(want) {
			t.Fatalf("Resize(%d) = %d and evicted %v, want %v", size, count, evicted, want)
		}
		if cache.Add(3, 3); cache.Contains(3) != (size > 0) {
			t.Errorf("after Resize(%d), the cache holds %v", size, cache.Keys())
		}
		if cache.Resize(5); cache.Add(4, 4) || !cache.Contains(4) {
			t.Errorf("after Resize(%d), the cache cannot grow again", size)
		}
	}
}
