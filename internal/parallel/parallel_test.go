package parallel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestTheLowestFailureIsReported(t *testing.T) {
	for threads := 1; threads <= 8; threads++ {
		err := EachWith(NewPool(t.Context(), threads), 10000, func(_ *struct{}, i int) error {
			if i%1000 == 777 {
				return fmt.Errorf("job %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "job 777" {
			t.Errorf("%d threads: got %v", threads, err)
		}
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	err := Each(NewPool(t.Context(), 2), [][]int{{1}, nil}, func(item []int) error { item[0]++; return nil })
	if err == nil || !strings.Contains(err.Error(), "TestAPanicBecomesAnError") {
		t.Errorf("got %v, want the place of the panic", err)
	}
}

func TestCancellationStopsTheJobs(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ran := 0
	err := EachWith(NewPool(ctx, 1), 1e6, func(*struct{}, int) error { ran++; cancel(); return nil })
	if !errors.Is(err, context.Canceled) || ran > 1000 {
		t.Errorf("got %v after %d jobs", err, ran)
	}
}
