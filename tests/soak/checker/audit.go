// A log that is read again after a fault still has all that was acknowledged or read before.

package checker

// An Audit is one reading of a partition, from its start to its end.
type Audit struct {
	checker *Checker
	log     *log
	// goal is the offset after the highest that anyone had seen when the audit began.
	goal int64
	// next is unplaced until the first record, since retention decides where a log starts.
	next int64
}

func (c *Checker) BeginAudit(p Partition) *Audit {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	l := c.log(p)
	return &Audit{checker: c, log: l, goal: int64(len(l.records)), next: unplaced}
}

// Read allows retention to have taken only what an earlier audit has read.
func (a *Audit) Read(offset int64, r Record) error {
	a.checker.mutex.Lock()
	defer a.checker.mutex.Unlock()
	switch {
	case a.next == unplaced && offset > a.log.audited:
		return broken(ErrLost, "%v starts at offset %d, past the last audit's end at %d",
			a.log.partition, offset, a.log.audited)
	case a.next != unplaced && offset != a.next:
		return broken(ErrLost, "%v goes from offset %d to %d", a.log.partition, a.next-1, offset)
	}
	a.next = offset + 1
	return a.log.place(offset, r)
}

func (a *Audit) Finish() error {
	a.checker.mutex.Lock()
	defer a.checker.mutex.Unlock()
	end := max(a.next, 0)
	if end < a.goal {
		return broken(ErrLost, "%v ends at offset %d, but %v was at %d",
			a.log.partition, end, a.log.records[a.goal-1], a.goal-1)
	}
	a.log.audited = end
	return nil
}
