package checker

import (
	"errors"
	"slices"
	"testing"
)

var (
	orders   = Partition{"orders", 0}
	consumer = Reader{Name: "a consumer"}
	group    = Reader{Name: "a group", MayRepeat: true}
	bookmark = Bookmark{"billing", orders}

	a0, a1, a2 = Record{1, 0}, Record{1, 1}, Record{1, 2}
	b0         = Record{2, 0}
)

type event func(*Checker) error

func acked(offset int64, r Record) event {
	return func(c *Checker) error { return c.Acknowledged(orders, offset, r) }
}

func read(reader Reader, offset int64, r Record) event {
	return func(c *Checker) error { return c.Read(reader, orders, offset, r) }
}

// audited finds these records from start on, with a gap for each noRecord.
func audited(start int64, records ...Record) event {
	return func(c *Checker) error {
		audit := c.BeginAudit(orders)
		for i, r := range records {
			if r == noRecord {
				continue
			}
			if err := audit.Read(start+int64(i), r); err != nil {
				return err
			}
		}
		return audit.Finish()
	}
}

func offered(offset int64) event {
	return func(c *Checker) error {
		c.Offer(bookmark, offset)
		return nil
	}
}

func confirmed(offset int64) event {
	return func(c *Checker) error {
		c.Offer(bookmark, offset)
		c.Committed(bookmark, offset)
		return nil
	}
}

func found(offset int64) event {
	return func(c *Checker) error { return c.BeginLookup().Finish(map[Bookmark]int64{bookmark: offset}) }
}

func foundNothing(c *Checker) error { return c.BeginLookup().Finish(nil) }

func reached(offset int64) event {
	return func(c *Checker) error { return c.Reached(Mark{orders: offset}, []Reader{consumer}, bookmark.Group) }
}

// play has a0, a1, a2 and b0 sent, and wants every event to pass but the last, which gives the verdict.
func play(t *testing.T, history []event) error {
	c := New()
	for _, r := range []Record{a0, a1, a2, b0} {
		c.Send(orders, r.Producer)
	}
	last := len(history) - 1
	for i, happen := range history[:last] {
		if err := happen(c); err != nil {
			t.Fatalf("event %d: %v", i, err)
		}
	}
	return history[last](c)
}

func TestHistories(t *testing.T) {
	for _, c := range []struct {
		name    string
		want    error
		history []event
	}{
		{"producers interleave", nil, []event{acked(0, a0), acked(2, a1), acked(1, b0), audited(0, a0, b0, a1)}},
		{"a read comes before the acknowledgement", nil, []event{read(consumer, 0, a0), acked(0, a0)}},
		{"a record without an answer is in the log", nil, []event{acked(0, a0), audited(0, a0, a1)}},
		{"a group reads a record again", nil, []event{read(group, 0, a0), read(group, 1, a1), read(group, 0, a0)}},
		{"retention takes what was audited", nil, []event{audited(0, a0, a1), audited(2, a2)}},
		{"a commit without an answer counts", nil, []event{confirmed(1), offered(2), found(2)}},
		{"a commit without an answer does not count", nil, []event{confirmed(1), offered(2), found(1)}},
		{"everyone catches up", nil, []event{acked(0, a0), read(consumer, 0, a0), confirmed(1), reached(1)}},

		{"an acknowledged tail is gone", ErrLost, []event{acked(0, a0), acked(1, a1), audited(0, a0)}},
		{"a tail that was read is gone", ErrLost, []event{read(consumer, 0, a0), audited(0)}},
		{"the log has a hole", ErrLost, []event{audited(0, a0, noRecord, a2)}},
		{"the log's start jumps", ErrLost, []event{audited(0, a0), acked(1, a1), audited(2, a2)}},
		{"a consumer skips", ErrLost, []event{read(consumer, 0, a0), read(consumer, 2, a2)}},
		{"a group skips", ErrLost, []event{read(group, 1, a1)}},
		{"a retry is appended again", ErrDuplicated, []event{audited(0, a0, a1, a1)}},
		{"a retry gets another offset", ErrDuplicated, []event{read(consumer, 0, a0), acked(1, a0)}},
		{"a consumer repeats", ErrDuplicated, []event{read(consumer, 0, a0), read(consumer, 0, a0)}},
		{"an earlier record lands later", ErrReordered, []event{audited(0, a1, a0)}},
		{"a later record lands earlier", ErrReordered, []event{acked(1, a0), acked(0, a1)}},
		{"an acknowledged record is replaced", ErrTwoValues, []event{acked(0, a0), audited(0, b0)}},
		{"two readers disagree", ErrTwoValues, []event{read(consumer, 0, a0), read(group, 0, b0)}},
		{"a record was never sent", ErrInvented, []event{read(consumer, 0, Record{2, 1})}},
		{"an answer has no offset", ErrInvented, []event{acked(-1, a0)}},
		{"an offset is beyond all that was sent", ErrInvented, []event{acked(1<<40, a0)}},
		{"a commit is undone", ErrWentBack, []event{confirmed(1), confirmed(2), found(1)}},
		{"a commit is forgotten", ErrWentBack, []event{confirmed(1), foundNothing}},
		{"a commit shows and then does not", ErrWentBack, []event{offered(2), found(2), found(1)}},
		{"a commit was never made", ErrInvented, []event{confirmed(1), found(2)}},
		{"producers are stuck", ErrStalled, []event{read(consumer, 0, a0), confirmed(1), reached(1)}},
		{"a consumer is stuck", ErrStalled, []event{acked(0, a0), confirmed(1), reached(1)}},
		{"commits are stuck", ErrStalled, []event{acked(0, a0), read(consumer, 0, a0), offered(1), reached(1)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := play(t, c.history); !errors.Is(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestACommitDuringALookupNeedNotShow(t *testing.T) {
	c := New()
	lookup := c.BeginLookup()
	if err := errors.Join(confirmed(1)(c), lookup.Finish(nil)); err != nil {
		t.Error(err)
	}
}

func TestReplicas(t *testing.T) {
	whole := []Batch{{0, 2, 10}, {2, 3, 11}, {3, 6, 12}}
	for _, c := range []struct {
		name  string
		want  error
		other []Batch
	}{
		{"the same", nil, whole},
		{"retention is ahead", nil, whole[1:]},
		{"appends are ahead", nil, append(slices.Clone(whole), Batch{6, 7, 13})},
		{"behind", ErrDiverged, whole[:2]},
		{"empty", ErrDiverged, nil},
		{"a hole", ErrDiverged, []Batch{whole[0], whole[2]}},
		{"other bytes", ErrDiverged, []Batch{whole[0], {2, 3, 99}, whole[2]}},
		{"other batches", ErrDiverged, []Batch{{1, 6, 99}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			one, other := Replica{1, 0, whole}, Replica{2, 0, c.other}
			if len(c.other) > 0 {
				other.Start = c.other[0].Base
			}
			for _, replicas := range [][]Replica{{one, other}, {other, one}} {
				if got := CompareReplicas(orders, 6, replicas); !errors.Is(got, c.want) {
					t.Errorf("got %v, want %v", got, c.want)
				}
			}
		})
	}
}

func TestACopyOfCleanedBatchesMayHaveGaps(t *testing.T) {
	replicas := []Replica{{1, 8, []Batch{{8, 9, 1}}}, {2, 0, []Batch{{4, 5, 2}, {8, 9, 1}}}}
	DropCleaned(replicas)
	if err := CompareReplicas(orders, 9, replicas); err != nil {
		t.Error(err)
	}
}
