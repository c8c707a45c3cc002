// Consumers that follow every partition from offset 0, and never reset their position.

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/tests/soak/checker"
)

var (
	leaderReader = checker.Reader{Name: "leader-reader"}
	// rackReader reads from one node, whether that leads or follows.
	rackReader  = checker.Reader{Name: "rack-reader"}
	groupReader = checker.Reader{Name: groupName, MayRepeat: true}

	readers = []checker.Reader{leaderReader, rackReader, groupReader}
)

func inRack(id int) kgo.Opt { return kgo.Rack(rackOf(id)) }

func consumeFrom(partitions []checker.Partition, start kgo.Offset) kgo.Opt {
	starts := map[string]map[int32]kgo.Offset{}
	for _, p := range partitions {
		if starts[p.Topic] == nil {
			starts[p.Topic] = map[int32]kgo.Offset{}
		}
		starts[p.Topic][p.Index] = start
	}
	return kgo.ConsumePartitions(starts)
}

func (l *load) follow(ctx context.Context, reader checker.Reader, options ...kgo.Opt) {
	options = append(options, consumeFrom(loadedPartitions, kgo.NewOffset().At(0)), kgo.ConsumeResetOffset(kgo.NoResetOffset()))
	client := l.cluster.newClient(reader.Name, options...)
	defer client.Close()
	for ctx.Err() == nil {
		l.take(reader, client.PollFetches(ctx))
	}
}

func (l *load) take(reader checker.Reader, fetches kgo.Fetches) {
	l.check(readEach(reader.Name, fetches, func(p checker.Partition, offset int64, r checker.Record) error {
		return l.checker.Read(reader, p, offset, r)
	}))
}

func readEach(name string, fetches kgo.Fetches, read func(checker.Partition, int64, checker.Record) error) error {
	if err := checkPassing(name, fetches); err != nil {
		return err
	}
	for record := range fetches.RecordsAll() {
		r, err := recordOf(record)
		if err == nil {
			err = read(partitionOf(record), record.Offset, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkPassing(name string, fetches kgo.Fetches) error {
	for _, failed := range fetches.Errors() {
		if !isPassing(failed.Err) {
			return fmt.Errorf("%s, on %s-%d: %w", name, failed.Topic, failed.Partition, failed.Err)
		}
	}
	return nil
}

// isPassing is false for a log that was cut under the consumer, and for a refusal that no retry can mend.
func isPassing(err error) bool {
	if _, ok := errors.AsType[*kgo.ErrGroupSession](err); ok {
		return true
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Retriable && refusal != kerr.CorruptMessage
	}
	_, isCut := errors.AsType[*kgo.ErrDataLoss](err)
	return !isCut
}
