// Once faults end, what is sent is acknowledged, read and committed again.

package checker

// A Mark is how many records each partition had been sent at one moment.
type Mark map[Partition]int64

func (c *Checker) Mark() Mark {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	mark := Mark{}
	for p, l := range c.logs {
		mark[p] = l.sent
	}
	return mark
}

// Next is a mark that only records sent after this one can reach.
func (m Mark) Next() Mark {
	next := Mark{}
	for p, sent := range m {
		next[p] = sent + 1
	}
	return next
}

// Reached says who is still short of the mark, of the producers, the readers and the group's commits.
func (c *Checker) Reached(mark Mark, readers []Reader, group string) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for p, goal := range mark {
		l := c.log(p)
		if l.acknowledged < goal {
			return broken(ErrStalled, "%v has acknowledged up to offset %d of %d", p, l.acknowledged, goal)
		}
		for _, reader := range readers {
			if next := l.next[reader]; next < goal {
				return broken(ErrStalled, "%s has read %v up to offset %d of %d", reader.Name, p, next, goal)
			}
		}
		if confirmed := c.commits[Bookmark{group, p}].confirmed; confirmed < goal {
			return broken(ErrStalled, "%s has committed %v up to offset %d of %d", group, p, confirmed, goal)
		}
	}
	return nil
}
