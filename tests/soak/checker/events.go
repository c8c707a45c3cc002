// Events that redundant feeds send are stored once, and each is worked on or ends as a dead letter.

package checker

import "sync"

// Events are numbered from 0. Every feed sends all of them, and workers reject those that are poison.
type Events struct {
	mutex   sync.Mutex
	history []fate
	// unsettled is the first event that may still be unread, or neither accepted nor given up.
	unsettled int32
	next      map[Partition]int64
}

type fate struct{ isStored, isSettled bool }

func NewEvents() *Events { return &Events{next: map[Partition]int64{}} }

func IsPoison(number int32) bool { return number%50 == 0 }

// Send comes before a feed sends the event.
func (e *Events) Send(number int32) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for len(e.history) <= int(number) {
		e.history = append(e.history, fate{})
	}
}

// Sent is how many different events have been sent.
func (e *Events) Sent() int32 {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return int32(len(e.history))
}

// Read is for one consumer, which follows every partition from its start.
func (e *Events) Read(p Partition, offset int64, number int32) error {
	return e.note(number, func(known *fate) error {
		if offset != e.next[p] {
			return broken(ErrLost, "%v has offset %d where %d was next", p, offset, e.next[p])
		}
		if known.isStored {
			return broken(ErrDuplicated, "event %d is also at offset %d of %v", number, offset, p)
		}
		e.next[p], known.isStored = offset+1, true
		return nil
	})
}

// Settled is for an event that a worker accepts, and for one whose dead letter is read.
func (e *Events) Settled(number int32) error {
	return e.note(number, func(known *fate) error {
		known.isSettled = true
		return nil
	})
}

func (e *Events) note(number int32, change func(*fate) error) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if number < 0 || int(number) >= len(e.history) {
		return broken(ErrInvented, "no feed has sent event %d", number)
	}
	return change(&e.history[number])
}

// Reached says which of the first count events is not yet both read and settled.
func (e *Events) Reached(count int32) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for ; e.unsettled < count; e.unsettled++ {
		if int(e.unsettled) == len(e.history) || !e.history[e.unsettled].isStored {
			return broken(ErrStalled, "event %d of %d has not been read", e.unsettled, count)
		}
		if !e.history[e.unsettled].isSettled {
			return broken(ErrStalled, "event %d of %d is neither accepted nor a dead letter", e.unsettled, count)
		}
	}
	return nil
}
