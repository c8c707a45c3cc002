// A transaction shows once on every partition that it wrote to, or on none.

package checker

import "sync"

type outcome int8

const (
	// open lasts until its producer asks for a commit, and so for ever if that dies first.
	open outcome = iota
	inDoubt
	committed
	aborted
)

// Transactions holds the history of producers whose every transaction writes its name, a Record, to each of
// the same partitions. A partition that holds copies of another counts as one of them.
type Transactions struct {
	mutex      sync.Mutex
	partitions []Partition
	// outcomes goes by producer and sequence.
	outcomes map[int32][]outcome
	// next is the sequence after the last that was read.
	next map[cursor]int32
}

type cursor struct {
	partition Partition
	producer  int32
}

func NewTransactions(partitions []Partition) *Transactions {
	return &Transactions{partitions: partitions, outcomes: map[int32][]outcome{}, next: map[cursor]int32{}}
}

// Begin names the producer's next transaction.
func (t *Transactions) Begin(producer int32) Record {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.outcomes[producer] = append(t.outcomes[producer], open)
	return Record{producer, int32(len(t.outcomes[producer]) - 1)}
}

// Committing comes before the producer asks for the commit.
func (t *Transactions) Committing(r Record) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.outcomes[r.Producer][r.Sequence] = inDoubt
}

func (t *Transactions) Committed(r Record) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.outcomes[r.Producer][r.Sequence] == aborted {
		return broken(ErrLost, "%v was committed, but a reader has passed it over", r)
	}
	t.outcomes[r.Producer][r.Sequence] = committed
	return nil
}

// Read takes what a read-committed consumer finds next. That settles the transactions that were in doubt.
func (t *Transactions) Read(p Partition, r Record) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	outcomes, next := t.outcomes[r.Producer], t.next[cursor{p, r.Producer}]
	switch {
	case int(r.Sequence) >= len(outcomes):
		return broken(ErrInvented, "%v has %v", p, r)
	case r.Sequence < next:
		return broken(ErrDuplicated, "%v has %v after record %d", p, r, next-1)
	case outcomes[r.Sequence] == open || outcomes[r.Sequence] == aborted:
		return broken(ErrUncommitted, "%v shows %v", p, r)
	}
	for passed := next; passed < r.Sequence; passed++ {
		if outcomes[passed] == committed {
			return broken(ErrLost, "%v lacks %v, which was committed", p, Record{r.Producer, passed})
		}
		outcomes[passed] = aborted
	}
	outcomes[r.Sequence] = committed
	t.next[cursor{p, r.Producer}] = r.Sequence + 1
	return nil
}

// A Goal is a sequence for each producer.
type Goal map[int32]int32

// Upcoming is a goal that only transactions begun from now on can reach.
func (t *Transactions) Upcoming(producers int32) Goal {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	goal := Goal{}
	for producer := range producers {
		goal[producer] = int32(len(t.outcomes[producer]))
	}
	return goal
}

// Latest is the last transaction of each producer that is known to be committed.
func (t *Transactions) Latest() Goal {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	goal := Goal{}
	for producer, outcomes := range t.outcomes {
		for sequence, it := range outcomes {
			if it == committed {
				goal[producer] = int32(sequence)
			}
		}
	}
	return goal
}

// Reached says where the reader is still short of the goal. A transaction that hangs holds it there.
func (t *Transactions) Reached(goal Goal) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for producer, sequence := range goal {
		for _, p := range t.partitions {
			if next := t.next[cursor{p, producer}]; next <= sequence {
				return broken(ErrStalled, "%v shows %d of producer %d's transactions, not %d", p, next, producer, sequence+1)
			}
		}
	}
	return nil
}

// Counts gives the transactions that are known to be committed, and all that were begun.
func (t *Transactions) Counts() (commits, begun int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, outcomes := range t.outcomes {
		begun += len(outcomes)
		for _, it := range outcomes {
			if it == committed {
				commits++
			}
		}
	}
	return commits, begun
}
