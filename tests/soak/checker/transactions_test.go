package checker

import (
	"errors"
	"testing"
)

var copies = Partition{"copies", 0}

// history has producer 1 end a transaction for each letter: committed, aborted, or in doubt.
func history(t *testing.T, endings string) *Transactions {
	transactions := NewTransactions([]Partition{orders, copies})
	for _, ending := range endings {
		r := transactions.Begin(1)
		if ending != 'a' {
			transactions.Committing(r)
		}
		if ending == 'c' {
			if err := transactions.Committed(r); err != nil {
				t.Fatal(err)
			}
		}
	}
	return transactions
}

func readAll(transactions *Transactions, p Partition, records []Record) (err error) {
	for _, r := range records {
		err = errors.Join(err, transactions.Read(p, r))
	}
	return err
}

func TestTransactions(t *testing.T) {
	for _, c := range []struct {
		name, endings  string
		orders, copies []Record
		want           error
	}{
		{"an aborted one is passed over", "cac", []Record{a0, a2}, []Record{a0, a2}, nil},
		{"one in doubt shows everywhere", "c?c", []Record{a0, a1, a2}, []Record{a0, a1, a2}, nil},
		{"or nowhere", "c?c", []Record{a0, a2}, []Record{a0, a2}, nil},
		{"but not on the first partition alone", "c?c", []Record{a0, a1, a2}, []Record{a0, a2}, ErrLost},
		{"nor on the second", "c?c", []Record{a0, a2}, []Record{a0, a1, a2}, ErrUncommitted},
		{"an aborted one shows", "cac", []Record{a0, a1, a2}, nil, ErrUncommitted},
		{"a committed one is missing", "ccc", []Record{a0, a2}, nil, ErrLost},
		{"one is copied twice", "cac", []Record{a0, a2}, []Record{a0, a0, a2}, ErrDuplicated},
		{"one was never begun", "cac", []Record{b0}, nil, ErrInvented},
		{"one hangs", "cac", []Record{a0, a2}, []Record{a0}, ErrStalled},
	} {
		t.Run(c.name, func(t *testing.T) {
			transactions := history(t, c.endings)
			got := errors.Join(readAll(transactions, orders, c.orders), readAll(transactions, copies, c.copies))
			if got == nil {
				got = transactions.Reached(transactions.Latest())
			}
			if !errors.Is(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestTable(t *testing.T) {
	// Key 0 is deleted, the deletion of key 1 is aborted, and key 2 is never set.
	const endings = "ccaccccccc" + "cac"
	for _, c := range []struct {
		name string
		keys map[int32]bool
		want error
	}{
		{"an aborted deletion leaves its key", map[int32]bool{1: true}, nil},
		{"a key is missing", nil, ErrLost},
		{"a deleted key is back", map[int32]bool{0: true, 1: true}, ErrCameBack},
		{"an aborted key shows", map[int32]bool{1: true, 2: true}, ErrUncommitted},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := history(t, endings).CheckTable(Record{1, 12}, c.keys); !errors.Is(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
