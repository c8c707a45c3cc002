// Producers that write in bursts. Nothing is sent until a burst is whole, so a fast broker and a slow one
// get the same batches in the same requests. With a linger, the faster would get smaller and dearer ones.

package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// A load is the shape of the traffic that producers make.
type load struct {
	producers  int
	partitions int
	valueBytes int
	// keyed records go where their keys hash to. Otherwise each producer keeps to one partition.
	keyed      bool
	codec      kgo.CompressionCodec
	batchBytes int
	// burst is how many records a producer sends before it waits for them all.
	burst int
	// values, if there are any, are sent in turn in place of the corpus.
	values [][]byte
	// idBytes, unless it is 0, is the size of the distinct key that each record has.
	idBytes int
	// features are the settings of the topic that are no numbers.
	features map[string]string
}

// inFullBatches makes each burst ten batches, enough to keep a producer's five requests in flight.
func (l load) inFullBatches(batchBytes int) load {
	const batchFraming, recordFraming = 70, 11
	l.batchBytes = batchBytes
	l.burst = 10 * ((batchBytes - batchFraming) / (l.idBytes + l.valueBytes + recordFraming))
	return l
}

func (l load) compressedWith(codec kgo.CompressionCodec) load {
	l.codec = codec
	return l
}

// of keeps the size of the batches.
func (l load) of(values [][]byte) load {
	l.values, l.valueBytes = values, len(values[0])
	return l.inFullBatches(l.batchBytes)
}

func (l load) with(features map[string]string) load {
	l.features = features
	return l
}

func (l load) clientOptions() []kgo.Opt {
	options := []kgo.Opt{kgo.ManualFlushing(), kgo.ProducerBatchCompression(l.codec)}
	if l.batchBytes > 0 {
		options = append(options, kgo.ProducerBatchMaxBytes(int32(l.batchBytes)))
	}
	if l.keyed {
		options = append(options, kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)))
	}
	return options
}

// producers are all the writers of one topic.
type producers struct {
	cluster *cluster
	topic   topic
	load    load
	// Client n writes stream n, with a connection and a producer id of its own.
	clients []*kgo.Client
	// sentEach is how many records every client has had acknowledged.
	sentEach int
}

// newProducers creates a topic and connects its writers.
func newProducers(ctx context.Context, c *cluster, name string, l load, settings map[string]int) (*producers, error) {
	t := topic{name: name, partitions: l.partitions, settings: settings, features: l.features}
	p := &producers{cluster: c, topic: t, load: l}
	if err := c.createTopic(ctx, p.topic); err != nil {
		return nil, err
	}
	for range l.producers {
		client, err := c.connect(l.clientOptions()...)
		if err != nil {
			return nil, err
		}
		// One at a time, since hundreds at once would overflow Kafka's listen backlog.
		if err := client.EnsureProduceConnectionIsOpen(ctx); err != nil {
			return nil, fmt.Errorf("connecting a producer: %w", err)
		}
		p.clients = append(p.clients, client)
	}
	return p, nil
}

// send writes about count records in all, and says how many they were.
func (p *producers) send(ctx context.Context, count int) (int, error) {
	each := max(1, count/len(p.clients))
	group, ctx := errgroup.WithContext(ctx)
	for stream := range p.clients {
		group.Go(func() error { return p.sendStream(ctx, stream, p.sentEach, p.sentEach+each) })
	}
	if err := group.Wait(); err != nil {
		return 0, fmt.Errorf("producing to %s: %w", p.topic.name, err)
	}
	p.sentEach += each
	return each * len(p.clients), nil
}

func (p *producers) sendStream(ctx context.Context, stream, from, to int) error {
	var answers acknowledgements
	note := answers.note // Bound once, not for each record.
	client := p.clients[stream]
	records := make([]kgo.Record, p.load.burst)
	for first := from; first < to; first += len(records) {
		for i := range min(len(records), to-first) {
			records[i] = p.record(stream, first+i)
			client.Produce(ctx, &records[i], note)
		}
		if err := answers.await(ctx, client); err != nil {
			return err
		}
	}
	return nil
}

func (p *producers) record(stream, sequence int) kgo.Record {
	record := kgo.Record{
		Topic:     p.topic.name,
		Partition: int32(stream % p.topic.partitions),
		Value:     valueAt(stream, sequence, p.load.valueBytes),
	}
	if values := p.load.values; values != nil {
		record.Value = values[sequence%len(values)]
	}
	if p.load.keyed {
		record.Key = keyAt(sequence)
	}
	if p.load.idBytes > 0 {
		record.Key = idAt(sequence)
	}
	return record
}

func (p *producers) acknowledged() int { return p.sentEach * len(p.clients) }

// measure is send with its cost, after which the broker must have every record once.
func (p *producers) measure(ctx context.Context, count int) (spent cost, sent int, err error) {
	spent, err = p.cluster.costOf(func() (err error) {
		sent, err = p.send(ctx, count)
		return err
	})
	if err != nil {
		return cost{}, 0, err
	}
	return spent, sent, p.checkAppended(ctx)
}

func (p *producers) checkAppended(ctx context.Context) error {
	return p.cluster.checkAppended(ctx, p.topic, p.acknowledged())
}

// writeToEach has a new producer write one record to every partition, and returns when all are acknowledged.
func (c *cluster) writeToEach(ctx context.Context, topics ...topic) error {
	client, err := c.connect(kgo.ManualFlushing())
	if err != nil {
		return err
	}
	return writeToEachWith(ctx, client, topics...)
}

func writeToEachWith(ctx context.Context, client *kgo.Client, topics ...topic) error {
	var answers acknowledgements
	for _, t := range topics {
		for partition := range t.partitions {
			record := &kgo.Record{Topic: t.name, Partition: int32(partition), Value: valueAt(partition, 0, 100)}
			client.Produce(ctx, record, answers.note)
		}
	}
	if err := answers.await(ctx, client); err != nil {
		return fmt.Errorf("writing to every partition: %w", err)
	}
	return nil
}

// acknowledgements keeps the first failure among a client's records.
type acknowledgements struct {
	failure atomic.Pointer[error]
}

func (a *acknowledgements) note(_ *kgo.Record, err error) {
	if err != nil {
		a.failure.CompareAndSwap(nil, new(err))
	}
}

// await ends with ctx. ProduceSync would not: an idempotent producer never gives up a record that it has sent.
func (a *acknowledgements) await(ctx context.Context, client *kgo.Client) error {
	if err := client.Flush(ctx); err != nil {
		return err
	}
	if failure := a.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
