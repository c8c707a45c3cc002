// The latency of a small stream while the broker is busy with something large.

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

var latencyWhileDeleting = workload{
	name:    "latency-deleting",
	title:   "End to end while retention deletes 50 MB/s",
	cluster: oneNode.deleting(),
	rows:    []row{{figure: latencyP99}},
	method:  latencyBeside(prepareDeleting),
}

var latencyWhileCompacting = workload{
	name:    "latency-compacting",
	title:   "End to end while compaction cleans 20 MB/s",
	cluster: oneNode.deleting().with("log.cleaner.backoff.ms=200"),
	rows:    []row{{figure: latencyP99}},
	method:  latencyBeside(prepareCompacting),
}

var latencyWhileDraining = workload{
	name:    "latency-draining",
	title:   "End to end while a consumer drains a backlog from disk",
	cluster: oneNode,
	rows:    []row{{figure: latencyP99}},
	method:  latencyBeside(prepareDraining),
}

// A disturbance does one piece of its work, and is repeated for as long as a round lasts.
type disturbance func(context.Context) error

func latencyBeside(prepare func(context.Context, *cluster, scale) (disturbance, error)) method {
	return warm(func(ctx context.Context, c *cluster, s scale) (round, error) {
		measure, err := prepareLatency(ctx, c, s)
		if err != nil {
			return nil, err
		}
		disturb, err := prepare(ctx, c, s)
		return func(ctx context.Context) (figures sample, err error) {
			group, ctx := errgroup.WithContext(ctx)
			measuring, done := context.WithCancel(ctx)
			group.Go(func() (err error) {
				for err == nil && measuring.Err() == nil {
					err = disturb(ctx)
				}
				return err
			})
			figures, err = measure(ctx)
			done()
			return figures, errors.Join(err, group.Wait())
		}, err
	})
}

// pacedAt sends a tenth of a second's records at a time, so that a faster broker is not given more to do.
func (p *producers) pacedAt(bytesPerSecond int) disturbance {
	return func(ctx context.Context) error {
		next := time.Now().Add(time.Second / 10)
		if _, err := p.send(ctx, bytesPerSecond/10/p.load.valueBytes); err != nil {
			return err
		}
		return sleep(ctx, time.Until(next))
	}
}

func prepareDeleting(ctx context.Context, c *cluster, s scale) (disturbance, error) {
	writers, err := reachSteadyState(ctx, c, "steady", largeBatches, s)
	if err != nil {
		return nil, err
	}
	return writers.pacedAt(s.of(50 * megabyte)), nil
}

func prepareCompacting(ctx context.Context, c *cluster, s scale) (disturbance, error) {
	l := load{producers: 1, partitions: 1, valueBytes: kilobyte, keyed: true}.inFullBatches(megabyte / 2)
	l = l.with(map[string]string{"cleanup.policy": "compact"})
	writers, err := newProducers(ctx, c, "table", l, map[string]int{"segment.bytes": 16 << 20})
	if err != nil {
		return nil, err
	}
	if _, err := writers.send(ctx, 5*keyCount); err != nil {
		return nil, err
	}
	err = eventually(ctx, "waiting for compaction to begin", func(ctx context.Context) error {
		return c.checkFirstRecordIsGone(ctx, writers.topic)
	})
	return writers.pacedAt(s.of(20 * megabyte)), err
}

// checkFirstRecordIsGone reads, since Kafka's look-up by time finds nothing behind a segment that was cleaned empty.
func (c *cluster) checkFirstRecordIsGone(ctx context.Context, t topic) error {
	reader, err := newConsumer(c, t, 0)
	if err != nil {
		return err
	}
	defer reader.client.Close()
	fetches := reader.client.PollRecords(ctx, 1)
	if first := fetches.Records(); len(first) == 0 || first[0].Offset == 0 {
		return errors.Join(fmt.Errorf("%s still has its first record", t.name), fetches.Err())
	}
	return nil
}

func prepareDraining(ctx context.Context, c *cluster, s scale) (disturbance, error) {
	backlog, err := fill(ctx, c, s.of(gigabyte))
	if err != nil {
		return nil, err
	}
	// The first eviction has to write the records out.
	return func(ctx context.Context) error {
		if err := c.evictFromPageCache(backlog.topic); err != nil {
			return err
		}
		_, err := readAll(ctx, backlog)
		return err
	}, c.evictFromPageCache(backlog.topic)
}
