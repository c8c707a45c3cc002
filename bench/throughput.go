// Workloads that move many bytes in full batches. Their figures are per gigabyte of values, before compression.

package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	largeBatches = load{producers: 4, partitions: 4, valueBytes: kilobyte}.inFullBatches(megabyte)
	smallBatches = load{producers: 4, partitions: 4, valueBytes: 200}.inFullBatches(16 << 10)
	zstdBatches  = smallBatches.compressedWith(kgo.ZstdCompression())
)

var produceLarge = workload{
	name:    "produce",
	title:   "Produce 1 KB records in 1 MB batches, 4 partitions",
	cluster: oneNode.deleting(),
	rows:    []row{{cpuPerGB, 2.5}, {wallPerGB, 1.4}},
	method:  produceSteadily(largeBatches, gigabyte),
}

var consumeLarge = workload{
	name:    "consume",
	title:   "Consume 1 KB records in 1 MB batches, 4 partitions",
	cluster: oneNode,
	rows:    []row{{cpuPerGB, 2.5}, {anonymousRSS, 10}},
	method:  warm(prepareConsuming),
}

var produceOverTLS = workload{
	name:    "produce-tls",
	title:   "Produce 1 KB records in 1 MB batches over TLS",
	cluster: oneNode.deleting().overTLS(),
	rows:    []row{{cpuPerGB, 2}},
	method:  produceSteadily(largeBatches, gigabyte),
}

var consumeOverTLS = workload{
	name:    "consume-tls",
	title:   "Consume 1 KB records in 1 MB batches over TLS",
	cluster: oneNode.overTLS(),
	rows:    []row{{cpuPerGB, 2}},
	method:  warm(prepareConsuming),
}

var produceSmall = workload{
	name:    "produce-small",
	title:   "Produce 200 B records in 16 KB batches",
	cluster: oneNode.deleting(),
	rows:    []row{{cpuPerGB, 3}},
	method:  produceSteadily(smallBatches, 250*megabyte),
}

var produceZstd = workload{
	name:    "produce-zstd",
	title:   "Produce 200 B records in 16 KB batches with zstd",
	cluster: oneNode.deleting(),
	rows:    []row{{cpuPerGB, 2.5}},
	method:  produceSteadily(zstdBatches, 150*megabyte),
}

func produceSteadily(l load, roundBytes int) method {
	return warm(func(ctx context.Context, c *cluster, s scale) (round, error) {
		writers, err := reachSteadyState(ctx, c, "steady", l, s)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context) (sample, error) {
			spent, sent, err := writers.measure(ctx, s.of(roundBytes)/l.valueBytes)
			return spent.perGigabyte(sent * l.valueBytes), err
		}, nil
	})
}

// reachSteadyState writes until retention deletes in every partition. From then on the page cache is reused:
// in a virtual machine the first use of a page can cost more than the write that fills it.
func reachSteadyState(ctx context.Context, c *cluster, name string, l load, s scale) (*producers, error) {
	const segmentBytes, stepBytes, mostSteps = 32 << 20, 100 * megabyte, 30
	writers, err := newProducers(ctx, c, name, l, map[string]int{
		"segment.bytes":   s.of(segmentBytes),
		"retention.bytes": s.of(segmentBytes),
	})
	if err != nil {
		return nil, err
	}
	began := func(ctx context.Context) error { return c.checkRetentionBegan(ctx, writers.topic) }
	for step := 0; step < mostSteps && began(ctx) != nil; step++ {
		if _, err := writers.send(ctx, s.of(stepBytes)/l.valueBytes); err != nil {
			return nil, err
		}
	}
	return writers, eventually(ctx, "waiting for retention to delete", began)
}

// fill makes a topic that keeps about this many bytes of large batches.
func fill(ctx context.Context, c *cluster, bytes int) (*producers, error) {
	writers, err := newProducers(ctx, c, "kept", largeBatches, nil)
	if err != nil {
		return nil, err
	}
	_, err = writers.send(ctx, bytes/largeBatches.valueBytes)
	return writers, err
}

func prepareConsuming(ctx context.Context, c *cluster, s scale) (round, error) {
	written, err := fill(ctx, c, s.of(gigabyte))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (sample, error) {
		spent, err := readAll(ctx, written)
		if err != nil {
			return nil, err
		}
		figures := spent.perGigabyte(written.acknowledged() * written.load.valueBytes)
		figures[anonymousRSS], err = c.megabytes(anonymous)
		return figures, err
	}, nil
}
