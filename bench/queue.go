// Share consumers that compete for records, and have each one's acceptance confirmed.

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const (
	queueGroup   = "workers"
	queueWorkers = 8
	// queueFetchRecords is the default of Kafka's own share consumer.
	queueFetchRecords = 500
)

var sharedQueue = workload{
	name:    "queue",
	title:   "Accept 100 B records, 8 share consumers, 4 partitions",
	cluster: oneNode,
	rows:    []row{{figure: cpuPerRecord}, {figure: wallPerRecord}},
	method:  warm(prepareQueue),
}

// A queue's workers stay in their group from round to round.
type queue struct {
	written *producers
	workers []*kgo.Client
	// refusals holds the first acknowledgement that the broker did not confirm.
	refusals acknowledgements
}

func prepareQueue(ctx context.Context, c *cluster, s scale) (round, error) {
	jobs := load{producers: 4, partitions: 4, valueBytes: 100}.inFullBatches(16 << 10)
	written, err := newProducers(ctx, c, "jobs", jobs, nil)
	if err != nil {
		return nil, err
	}
	q := &queue{written: written}
	if err := q.hire(ctx, c); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (sample, error) {
		sent, err := written.send(ctx, s.of(1_000_000))
		if err != nil {
			return nil, err
		}
		spent, err := c.costOf(func() error { return q.drain(ctx, sent) })
		return spent.perRecord(sent), err
	}, nil
}

func (q *queue) hire(ctx context.Context, c *cluster) error {
	if err := c.setOnGroup(ctx, queueGroup, "share.auto.offset.reset", "earliest"); err != nil {
		return err
	}
	for range queueWorkers {
		worker, err := c.connect(
			kgo.ShareGroup(queueGroup),
			kgo.ConsumeTopics(q.written.topic.name),
			kgo.ShareMaxRecords(queueFetchRecords),
			kgo.ShareAckCallback(func(_ *kgo.Client, results kgo.ShareAckResults) {
				q.refusals.note(nil, results.Error())
			}),
			// A worker's acknowledgements wait behind its own long poll, which is no fault of the broker's.
			kgo.FetchMaxWait(10*time.Millisecond),
		)
		if err != nil {
			return err
		}
		q.workers = append(q.workers, worker)
	}
	return nil
}

func (c *cluster) setOnGroup(ctx context.Context, group, name, value string) error {
	setting := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
	setting.Name, setting.Value = name, &value
	resource := kmsg.NewIncrementalAlterConfigsRequestResource()
	resource.ResourceType, resource.ResourceName = kmsg.ConfigResourceTypeGroupConfig, group
	resource.Configs = append(resource.Configs, setting)
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = append(request.Resources, resource)

	response, err := request.RequestWith(ctx, c.admin)
	if err == nil && len(response.Resources) > 0 {
		err = kerr.ErrorForCode(response.Resources[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("setting %s on group %s: %w", name, group, err)
	}
	return nil
}

// drain returns once so many records are accepted, each at its first delivery.
func (q *queue) drain(ctx context.Context, count int) error {
	drained := errors.New("drained")
	var accepted atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, worker := range q.workers {
		group.Go(func() error {
			for {
				taken, err := q.work(ctx, worker)
				if err != nil {
					return fmt.Errorf("after %d of %d records: %w", accepted.Load(), count, err)
				}
				if accepted.Add(int64(taken)) >= int64(count) {
					return drained
				}
			}
		})
	}
	if err := group.Wait(); !errors.Is(err, drained) {
		return err
	}
	return nil
}

// work accepts one poll's records, and waits for the broker to confirm that.
func (q *queue) work(ctx context.Context, worker *kgo.Client) (taken int, err error) {
	fetches := worker.PollFetches(ctx)
	if err := fetches.Err(); err != nil {
		return 0, err
	}
	for record := range fetches.RecordsAll() {
		expected := valueAt(int(record.Partition), int(record.Offset), q.written.load.valueBytes)
		if record.DeliveryCount() != 1 || !bytes.Equal(record.Value, expected) {
			return 0, fmt.Errorf("offset %d of partition %d is wrong, or came again", record.Offset, record.Partition)
		}
		record.Ack(kgo.AckAccept)
		taken++
	}
	if err := worker.FlushAcks(ctx); err != nil {
		return 0, err
	}
	if refusal := q.refusals.failure.Load(); refusal != nil {
		return 0, *refusal
	}
	return taken, nil
}
