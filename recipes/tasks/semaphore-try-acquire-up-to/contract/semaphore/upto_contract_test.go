package semaphore_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/semaphore"
)

func TestUpToTakesWhatIsFree(t *testing.T) {
	sem := semaphore.NewWeighted(6)
	for _, step := range [][2]int64{{0, 0}, {-1, 0}, {1, 1}, {2, 2}, {1<<63 - 1, 3}, {1, 0}} {
		if got := sem.TryAcquireUpTo(step[0]); got != step[1] {
			t.Fatalf("TryAcquireUpTo(%d) = %d, want %d", step[0], got, step[1])
		}
	}
	sem.Release(6)
	if !sem.TryAcquire(6) || sem.TryAcquire(1) {
		t.Error("the semaphore's weight has changed")
	}
}

func TestUpToDoesNotOvertake(t *testing.T) {
	sem := semaphore.NewWeighted(3)
	sem.TryAcquire(1)
	acquired := make(chan error)
	go func() { acquired <- sem.Acquire(context.Background(), 3) }()
	// A weight of zero is refused only once someone waits.
	for sem.TryAcquire(0) {
		runtime.Gosched()
	}
	if got := sem.TryAcquireUpTo(2); got != 0 {
		t.Fatalf("took %d ahead of a waiter", got)
	}
	sem.Release(1)
	if err := <-acquired; err != nil {
		t.Fatal(err)
	}
}

func TestUpToConcurrently(t *testing.T) {
	const workers, each = 8, 200
	sem := semaphore.NewWeighted(workers*each*3 - 1)
	var taken atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Add(1)
		go func() {
			defer group.Done()
			var mine int64
			for range each {
				mine += sem.TryAcquireUpTo(3)
				runtime.Gosched()
			}
			taken.Add(mine)
		}()
	}
	group.Wait()
	if taken.Load() != workers*each*3-1 || sem.TryAcquire(1) {
		t.Errorf("the workers took %d in all", taken.Load())
	}
}
