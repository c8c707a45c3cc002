// What de-duplication costs: in CPU, in memory, and when a node with a full window dies.

package main

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	bytesPerID figure = "bytes an id"
	restart    figure = "`kill -9` to the next acknowledgement, s"
	// fullWindow is the default window of ten minutes, at 10,000 records/s.
	fullWindow = 6_000_000
)

var dedupSmall = workload{
	name:      "dedup",
	title:     "De-duplicate 200 B records in 16 KB batches",
	cluster:   oneNode.deleting(),
	ottlaOnly: true,
	rows:      besidePlainRows,
	method:    dedupBesidePlain(smallBatches, 250*megabyte),
}

var dedupZstd = workload{
	name:      "dedup-zstd",
	title:     "De-duplicate 200 B records in 16 KB batches with zstd",
	cluster:   oneNode.deleting(),
	ottlaOnly: true,
	rows:      besidePlainRows,
	method:    dedupBesidePlain(zstdBatches, 150*megabyte),
}

var dedupWindow = workload{
	name:      "dedup-window",
	title:     "A window of 6 million ids",
	cluster:   oneNode,
	ottlaOnly: true,
	rows:      []row{{bytesPerID, 50}, {figure: restart}},
	method:    cold(measureWindow),
}

var dedupFailover = workload{
	name:      "dedup-failover",
	title:     "`kill -9` of a leader to the next acknowledgement, with a window of 6 million ids",
	cluster:   threeNodes,
	ottlaOnly: true,
	rows:      []row{{figure: seconds}},
	method:    cold(measureFailoverWithWindow),
}

// dedupBesidePlain keeps the window short, so that ids expire and segments go as fast as they come. The window delays
// each deletion, which a plain topic on the same node would then pay for. So each topic has a cluster of its own.
func dedupBesidePlain(l load, roundBytes int) method {
	l = l.withIDs()
	features := map[string]string{"ottla.dedup.id": "key", "ottla.dedup.window.ms": "2000"}
	return func(ctx context.Context, t trial) outcome {
		t.workload.rows = []row{{figure: cpuPerGB}}
		plain := produceSteadily(l, roundBytes)(ctx, t)
		if plain.err != nil {
			return plain
		}
		featured := produceSteadily(l.with(features), roundBytes)(ctx, t)
		if featured.err != nil {
			return featured
		}
		perRecord := func(o outcome) float64 { return o.medians[cpuPerGB] * 1e6 * float64(l.valueBytes) / gigabyte }
		figures := sample{plainCPU: perRecord(plain), featureCPU: perRecord(featured)}
		figures[featureCost] = figures[featureCPU] / figures[plainCPU]
		return outcome{medians: figures, stillWarming: plain.stillWarming || featured.stillWarming}
	}
}

// withIDs gives each record of a stream a key of its own.
func (l load) withIDs() load {
	l.idBytes = len(idAt(0))
	return l.inFullBatches(l.batchBytes)
}

func idAt(sequence int) []byte {
	return strconv.AppendInt(append(make([]byte, 0, 16), "event-"...), int64(1_000_000_000+sequence), 10)
}

func windowWriters(ctx context.Context, c *cluster) (*producers, error) {
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	l := load{producers: 3, partitions: 3, valueBytes: 100, batchBytes: 16 << 10}.withIDs()
	return newProducers(ctx, c, "events", l.with(map[string]string{"ottla.dedup.id": "key"}), nil)
}

func measureWindow(ctx context.Context, c *cluster, s scale) (sample, error) {
	writers, err := windowWriters(ctx, c)
	if err != nil {
		return nil, err
	}
	before, err := c.megabytes(anonymous)
	if err != nil {
		return nil, err
	}
	if _, err := writers.send(ctx, s.of(fullWindow)); err != nil {
		return nil, err
	}
	after, err := c.megabytes(anonymous)
	if err != nil {
		return nil, err
	}
	figures := sample{bytesPerID: (after - before) * megabyte / float64(writers.acknowledged())}

	c.kill()
	took, err := timed(func() error {
		if err := c.start(ctx); err != nil {
			return err
		}
		producer, err := c.connect(kgo.ManualFlushing())
		if err != nil {
			return err
		}
		return writers.sendOldAndNew(ctx, producer)
	})
	if err != nil {
		return nil, err
	}
	figures[restart] = took.Seconds()
	return figures, writers.checkAppended(ctx)
}

func measureFailoverWithWindow(ctx context.Context, c *cluster, s scale) (sample, error) {
	writers, err := windowWriters(ctx, c)
	if err != nil {
		return nil, err
	}
	if _, err := writers.send(ctx, s.of(fullWindow)); err != nil {
		return nil, err
	}
	producer, err := c.connect(kgo.ManualFlushing())
	if err != nil {
		return nil, err
	}
	took, err := c.timeFailover(ctx, producer, writers.topic, func() error { return writers.sendOldAndNew(ctx, producer) })
	if err != nil {
		return nil, err
	}
	return sample{seconds: took.Seconds()}, eventually(ctx, "counting the records", writers.checkAppended)
}

// sendOldAndNew sends each stream's first record again, which must be dropped, and then its next.
func (p *producers) sendOldAndNew(ctx context.Context, client *kgo.Client) error {
	var answers acknowledgements
	for stream := range p.clients {
		for _, sequence := range []int{0, p.sentEach} {
			client.Produce(ctx, new(p.record(stream, sequence)), answers.note)
		}
	}
	p.sentEach++
	return answers.await(ctx, client)
}
