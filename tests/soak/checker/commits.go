// A committed offset never goes back, and never gets ahead of what was offered.

package checker

import (
	"fmt"
	"maps"
)

// A Bookmark is one group's committed offset in one partition.
type Bookmark struct {
	Group     string
	Partition Partition
}

func (b Bookmark) String() string { return fmt.Sprintf("%s in %v", b.Group, b.Partition) }

// commits are the bounds of a bookmark. A commit with an unknown outcome may count or not. Offsets start at 1.
type commits struct {
	offered, confirmed int64
}

// Offer comes before a commit is sent. If it returns false, the commit must not be: the client itself would
// move the offset back.
func (c *Checker) Offer(b Bookmark, offset int64) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	known := c.commits[b]
	c.commits[b] = commits{max(known.offered, offset), known.confirmed}
	return offset >= known.offered
}

func (c *Checker) Committed(b Bookmark, offset int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.confirm(b, offset)
	c.counts.Commits++
}

func (c *Checker) confirm(b Bookmark, offset int64) {
	known := c.commits[b]
	c.commits[b] = commits{known.offered, max(known.confirmed, offset)}
}

// A Lookup is one fetch of every group's offsets. Commits that overlap it may show or not.
type Lookup struct {
	checker *Checker
	before  map[Bookmark]commits
}

func (c *Checker) BeginLookup() Lookup {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return Lookup{c, maps.Clone(c.commits)}
}

func (l Lookup) Finish(found map[Bookmark]int64) error {
	l.checker.mutex.Lock()
	defer l.checker.mutex.Unlock()
	for b, before := range l.before {
		if found[b] < before.confirmed {
			return broken(ErrWentBack, "%v was at %d, and now is at %d", b, before.confirmed, found[b])
		}
	}
	for b, offset := range found {
		if offered := l.checker.commits[b].offered; offset > offered {
			return broken(ErrInvented, "%v is at %d, and the highest commit was of %d", b, offset, offered)
		}
		l.checker.confirm(b, offset)
	}
	return nil
}
