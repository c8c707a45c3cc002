// Idempotent producers with acks=all. They retry for ever, so a record that fails is a failure of the run.

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/tests/soak/checker"
)

const (
	// Each turn sends a few records to a few partitions: in all about 1,300 records a second.
	turnPause         = 20 * time.Millisecond
	partitionsPerTurn = 3
	recordsPerBatch   = 3
	// turnsPerProducer is about 20 s. Then a new one takes over, so that ids are handed out during faults too.
	turnsPerProducer = 1_000
	// mostBuffered slows the load during a long fault, so that retention cannot overtake the readers after it.
	mostBuffered = 3_000
)

func (l *load) keepProducing(ctx context.Context, slot int32) {
	for producer := slot; l.wantsRecords(ctx); producer += producerCount {
		l.produce(ctx, producer)
	}
}

func (l *load) wantsRecords(ctx context.Context) bool {
	select {
	case <-l.enough:
		return false
	default:
		return sleep(ctx, turnPause)
	}
}

func (c *cluster) newProducer(name string) *kgo.Client {
	return c.newClient(name,
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.StopProducerOnDataLossDetected(),
		kgo.UnknownTopicRetries(-1),
		kgo.ProduceRequestTimeout(requestTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(time.Millisecond),
		kgo.MaxBufferedRecords(mostBuffered),
	)
}

func (l *load) produce(ctx context.Context, producer int32) {
	client := l.cluster.newProducer(fmt.Sprint("producer-", producer))
	defer client.Close()
	// Lives of different lengths keep the producers from all ending together.
	turns := turnsPerProducer + 100*int(producer%producerCount)
	for turn := 0; turn < turns && l.wantsRecords(ctx); turn++ {
		for i := range partitionsPerTurn * recordsPerBatch {
			p := loadedPartitions[(turn*partitionsPerTurn+i/recordsPerBatch)%len(loadedPartitions)]
			l.send(ctx, client, p, l.checker.Send(p, producer))
		}
	}
	l.check(client.Flush(ctx))
}

func (l *load) send(ctx context.Context, client *kgo.Client, p checker.Partition, r checker.Record) {
	record := &kgo.Record{Topic: p.Topic, Partition: p.Index, Value: valueOf(r)}
	client.Produce(ctx, record, func(sent *kgo.Record, err error) {
		if err != nil {
			l.fail(fmt.Errorf("producing %v to %v: %w", r, p, err))
			return
		}
		l.check(l.checker.Acknowledged(p, sent.Offset, r))
	})
}
