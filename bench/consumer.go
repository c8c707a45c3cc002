// A consumer that reads a topic from its start and checks every record. The client checks each batch's CRC.

package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

type consumer struct {
	client  *kgo.Client
	checker *checker
}

// newConsumer begins to fetch at once.
func newConsumer(c *cluster, t topic, valueBytes int) (*consumer, error) {
	starts := map[int32]kgo.Offset{}
	for partition := range t.partitions {
		starts[int32(partition)] = kgo.NewOffset().At(0)
	}
	client, err := c.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.name: starts}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
	)
	if err != nil {
		return nil, err
	}
	return &consumer{client: client, checker: newChecker(t.partitions, valueBytes)}, nil
}

// read takes the next count records, and calls arrived after each one that passes its check.
func (c *consumer) read(ctx context.Context, count int, arrived func()) error {
	for count > 0 {
		fetches := c.client.PollRecords(ctx, count)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("consuming, with %d records to go: %w", count, err)
		}
		for record := range fetches.RecordsAll() {
			if err := c.checker.check(record); err != nil {
				return err
			}
			arrived()
			count--
		}
	}
	return nil
}

// readAll has a new consumer read what these producers wrote. There must be one of them for each partition.
func readAll(ctx context.Context, written *producers) (cost, error) {
	var reader *consumer
	spent, err := written.cluster.costOf(func() (err error) {
		if reader, err = newConsumer(written.cluster, written.topic, written.load.valueBytes); err != nil {
			return err
		}
		return reader.read(ctx, written.acknowledged(), func() {})
	})
	// Closing can wait for a long poll, which is no part of the cost.
	if reader != nil {
		reader.client.Close()
	}
	return spent, err
}
