// Waits that end: for a time, and for a condition.

package main

import (
	"context"
	"fmt"
	"time"
)

// conditionLimit covers Kafka's recovery of gigabytes on a busy machine.
const conditionLimit = 2 * time.Minute

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

// eventually retries check until it passes. It pauses for a hundredth of the time waited so far, so that a wait
// of milliseconds is timed as exactly as one of seconds, and a slow broker is not pestered.
func eventually(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, conditionLimit, fmt.Errorf("gave up after %v", conditionLimit))
	defer cancel()
	began := time.Now()
	for {
		failure := check(ctx)
		if failure == nil {
			return nil
		}
		if err := sleep(ctx, max(time.Millisecond, time.Since(began)/100)); err != nil {
			return fmt.Errorf("%s (%v): %w", what, failure, err)
		}
	}
}
