// A compacted topic keeps the keys that transactions set, and none that they deleted.

package checker

// KeyLife is how many transactions after it was set a key is deleted, unless that transaction aborts.
const KeyLife = 10

// CheckTable takes the keys that a reader is left with, having read a producer's table at least up to last. Each key
// is the sequence of the transaction that set it. A reader must have Reached last, so that none is in doubt.
func (t *Transactions) CheckTable(last Record, keys map[int32]bool) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	outcomes := t.outcomes[last.Producer]
	for key := range last.Sequence - KeyLife + 1 {
		isSet, isDeleted := outcomes[key] == committed, outcomes[key+KeyLife] == committed
		switch r := (Record{last.Producer, key}); {
		case keys[key] && !isSet:
			return broken(ErrUncommitted, "the table has %v", r)
		case keys[key] && isDeleted:
			return broken(ErrCameBack, "the table has %v", r)
		case !keys[key] && isSet && !isDeleted:
			return broken(ErrLost, "the table lacks %v", r)
		}
	}
	return nil
}
