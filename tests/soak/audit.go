// The audit after each fault: the logs are read again, offsets are looked up, and the replicas' files compared.

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/tests/soak/checker"
)

type logEnds map[checker.Partition]int64

func (t *trial) audit(ctx context.Context) error {
	audits := map[checker.Partition]*checker.Audit{}
	for _, p := range loadedPartitions {
		audits[p] = t.checker.BeginAudit(p)
	}
	ends, err := t.highWatermarks(ctx)
	if err != nil {
		return err
	}
	if err := t.readAgain(ctx, audits, ends); err != nil {
		return err
	}
	if err := t.lookUpOffsets(ctx); err != nil {
		return err
	}
	if err := t.auditTable(ctx); err != nil {
		return err
	}
	return eventually(ctx, "the replicas to converge", func(context.Context) error {
		return t.compareReplicas(func(p checker.Partition, _ []checker.Replica) int64 { return ends[p] })
	})
}

func (t *trial) highWatermarks(ctx context.Context) (logEnds, error) {
	ends := logEnds{}
	return ends, t.cluster.ask(ctx, "the high watermarks", func(ctx context.Context, admin *kadm.Client) error {
		listed, err := admin.ListEndOffsets(ctx, slices.Concat(deletingTopics, compactedTopics)...)
		listed.Each(func(o kadm.ListedOffset) { ends[checker.Partition{Topic: o.Topic, Index: o.Partition}] = o.Offset })
		return cmp.Or(err, listed.Error())
	})
}

// readAgain has a new consumer read all that retention has left, up to ends.
func (t *trial) readAgain(ctx context.Context, audits map[checker.Partition]*checker.Audit, ends logEnds) error {
	unread := maps.Clone(ends)
	maps.DeleteFunc(unread, func(p checker.Partition, end int64) bool { return audits[p] == nil || end == 0 })
	client := t.cluster.newClient("auditor", consumeFrom(loadedPartitions, kgo.NewOffset().AtStart()))
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for len(unread) > 0 {
		if ctx.Err() != nil {
			return fmt.Errorf("%w: a new consumer did not reach %v", checker.ErrStalled, unread)
		}
		err := readEach("the auditor", client.PollFetches(ctx), func(p checker.Partition, offset int64, r checker.Record) error {
			if offset+1 >= ends[p] {
				delete(unread, p)
			}
			return audits[p].Read(offset, r)
		})
		if err != nil {
			return err
		}
	}
	var failures []error
	for _, p := range loadedPartitions {
		failures = append(failures, audits[p].Finish())
	}
	return errors.Join(failures...)
}

// lookUpOffsets is for a whole cluster only: a coordinator that is cut off may answer with what it last knew.
func (t *trial) lookUpOffsets(ctx context.Context) error {
	lookup := t.checker.BeginLookup()
	var found map[checker.Bookmark]int64
	err := t.cluster.ask(ctx, "the committed offsets", func(ctx context.Context, admin *kadm.Client) (err error) {
		found, err = fetchBookmarks(ctx, admin)
		return err
	})
	if err != nil {
		return err
	}
	return lookup.Finish(found)
}

// compareWholeReplicas is for when nothing more is written.
func (t *trial) compareWholeReplicas(context.Context) error {
	return t.compareReplicas(func(_ checker.Partition, replicas []checker.Replica) (end int64) {
		for _, r := range replicas {
			end = max(end, r.End())
		}
		return end
	})
}

func (t *trial) compareReplicas(endOf func(checker.Partition, []checker.Replica) int64) error {
	for _, p := range allPartitions {
		var replicas []checker.Replica
		for _, n := range t.cluster.nodes {
			replica, err := n.readReplica(p)
			if err != nil {
				return err
			}
			replicas = append(replicas, replica)
		}
		if slices.Contains(compactedTopics, p.Topic) {
			checker.DropCleaned(replicas)
		}
		if err := checker.CompareReplicas(p, endOf(p, replicas), replicas); err != nil {
			return err
		}
	}
	return nil
}
