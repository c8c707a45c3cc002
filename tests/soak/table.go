// The compacted topic: what each transaction changes in it, and its audit on every replica.

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/tests/soak/checker"
)

// latestKey is written last in each transaction, so it tells a reader how far it has come.
const latestKey = "latest"

// tableSettings have the topic cleaned every few seconds, and its tombstones go sooner than a fault ends.
var tableSettings = map[string]*string{
	"cleanup.policy":            new("compact"),
	"segment.ms":                new("2000"),
	"min.cleanable.dirty.ratio": new("0.01"),
	"delete.retention.ms":       new("2000"),
}

func tableChanges(r checker.Record) []*kgo.Record {
	change := func(key any, value []byte) *kgo.Record {
		return &kgo.Record{Topic: tableTopic, Partition: r.Producer, Key: fmt.Append(nil, key), Value: value}
	}
	return []*kgo.Record{
		change(r.Sequence, valueOf(r)),
		change(r.Sequence-checker.KeyLife, nil),
		change(latestKey, valueOf(r)),
	}
}

// auditTable tries again after a failure, since a reader that is held up for longer than delete.retention.ms may
// rightly miss a deletion. What a replica has wrong stays wrong.
func (t *trial) auditTable(ctx context.Context) error {
	goal := t.transactions.Latest()
	if err := eventually(ctx, "the committed reader", func(context.Context) error {
		return t.transactions.Reached(goal)
	}); err != nil {
		return err
	}
	for _, n := range t.cluster.nodes {
		if err := eventually(ctx, fmt.Sprint("the table on ", n), func(ctx context.Context) error {
			return t.readTable(ctx, n, goal)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) readTable(ctx context.Context, n *node, goal checker.Goal) error {
	client := t.cluster.newClient("table-auditor",
		consumeFrom(tablePartitions, kgo.NewOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()), inRack(n.id))
	defer client.Close()
	var keys [transactorCount]map[int32]bool
	for producer := range keys {
		keys[producer] = map[int32]bool{}
	}
	read := 0
	for unread := maps.Clone(goal); len(unread) > 0; {
		if ctx.Err() != nil {
			return fmt.Errorf("%w: a new consumer did not reach the transactions %v", checker.ErrStalled, unread)
		}
		for record := range client.PollFetches(ctx).RecordsAll() {
			read++
			if key, err := strconv.Atoi(string(record.Key)); err == nil {
				keys[record.Partition][int32(key)] = record.Value != nil
			} else if r, err := recordOf(record); err != nil {
				return err
			} else if r.Sequence >= goal[r.Producer] {
				delete(unread, r.Producer)
			}
		}
	}
	t.summary.noteTable(read)
	var failures []error
	for producer, sequence := range goal {
		last := checker.Record{Producer: producer, Sequence: sequence}
		failures = append(failures, t.transactions.CheckTable(last, keys[producer]))
	}
	return errors.Join(failures...)
}
