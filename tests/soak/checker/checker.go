// Package checker judges what clients saw and what replicas hold. It knows nothing of brokers, faults or time.
//
// Each method takes one observation, and returns an error if that breaks a promise. All are safe to call at once.
package checker

import (
	"errors"
	"fmt"
	"sync"
)

// The promises that can be broken.
var (
	ErrLost        = errors.New("lost")
	ErrDuplicated  = errors.New("duplicated")
	ErrReordered   = errors.New("reordered")
	ErrInvented    = errors.New("invented")
	ErrTwoValues   = errors.New("two values at one offset")
	ErrWentBack    = errors.New("committed offset went back")
	ErrDiverged    = errors.New("replicas differ")
	ErrUncommitted = errors.New("uncommitted record read")
	ErrCameBack    = errors.New("deleted key came back")
	ErrStalled     = errors.New("no progress")
)

func broken(promise error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", promise, fmt.Sprintf(format, args...))
}

// A Partition is named as its folder is.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }

// Counts say how much was checked.
type Counts struct {
	Sent, Acknowledged, Read, Commits int
}

// A Checker holds a whole run's history, in about 30 bytes a record.
type Checker struct {
	mutex   sync.Mutex
	logs    map[Partition]*log
	commits map[Bookmark]commits
	counts  Counts
}

func New() *Checker {
	return &Checker{logs: map[Partition]*log{}, commits: map[Bookmark]commits{}}
}

func (c *Checker) Counts() Counts {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.counts
}
