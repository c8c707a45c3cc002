// Waits that end: for a time, and for a condition.

package main

import (
	"context"
	"fmt"
	"time"
)

const (
	// patience is how long anything may take once faults have ended. It is generous to a busy machine.
	patience = time.Minute
	// attemptLimit keeps one request on a dead connection from using up the patience.
	attemptLimit = 10 * time.Second
	pollPause    = 100 * time.Millisecond
)

// sleep says whether ctx is still alive.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

func eventually(ctx context.Context, what string, check func(context.Context) error) error {
	deadline := time.Now().Add(patience)
	for {
		attempt, cancel := context.WithTimeout(ctx, attemptLimit)
		failure := check(attempt)
		cancel()
		switch {
		case failure == nil:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("waited %v for %s: %w", patience, what, failure)
		case !sleep(ctx, pollPause):
			return context.Cause(ctx)
		}
	}
}

// await returns once done is closed.
func await(ctx context.Context, what string, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(patience):
		return fmt.Errorf("waited %v for %s", patience, what)
	}
}
