// The time from a producer's call to a waiting consumer's receipt.

package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	latencyP50 figure = "p50 ms"
	latencyP99 figure = "p99 ms"
)

var endToEnd = workload{
	name:    "latency",
	title:   "End to end at 1,000 records/s",
	cluster: oneNode,
	rows:    []row{{latencyP50, 1.5}, {latencyP99, 1}},
	method:  warm(prepareLatency),
}

func prepareLatency(ctx context.Context, c *cluster, s scale) (round, error) {
	const rehearsalRecords, roundRecords = 20_000, 2_000
	pipe, err := newRelay(ctx, c)
	if err != nil {
		return nil, err
	}
	// At the measured rate the JVM would need minutes to compile this path, so it first runs flat out.
	for range s.of(rehearsalRecords) {
		if _, err := pipe.pass(ctx, 1, 0); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) (sample, error) {
		milliseconds, err := pipe.pass(ctx, s.of(roundRecords), time.Millisecond)
		if err != nil {
			return nil, err
		}
		return sample{latencyP50: median(milliseconds), latencyP99: quantile(milliseconds, 0.99)}, nil
	}, nil
}

// A relay is a producer and a consumer on one partition.
type relay struct {
	topic    topic
	producer *kgo.Client
	consumer *consumer
	sent     int
}

const relayValueBytes = 100

func newRelay(ctx context.Context, c *cluster) (r *relay, err error) {
	r = &relay{topic: topic{name: "relay", partitions: 1}}
	if err := c.createTopic(ctx, r.topic); err != nil {
		return nil, err
	}
	if r.producer, err = c.connect(); err != nil {
		return nil, err
	}
	if r.consumer, err = newConsumer(c, r.topic, relayValueBytes); err != nil {
		return nil, err
	}
	c.closeWithCluster(r.consumer.client)
	return r, nil
}

// pass sends count records, one each interval, and gives the milliseconds that each took to arrive.
func (r *relay) pass(ctx context.Context, count int, interval time.Duration) ([]float64, error) {
	var departures []time.Time
	arrivals := make([]time.Time, 0, count)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return r.consumer.read(ctx, count, func() { arrivals = append(arrivals, time.Now()) })
	})
	group.Go(func() (err error) {
		departures, err = r.send(ctx, count, interval)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	milliseconds := make([]float64, count)
	for i := range milliseconds {
		milliseconds[i] = arrivals[i].Sub(departures[i]).Seconds() * 1000
	}
	return milliseconds, nil
}

// send keeps to its timetable without waiting for answers, so a stall counts against every record it delays.
func (r *relay) send(ctx context.Context, count int, interval time.Duration) ([]time.Time, error) {
	var answers acknowledgements
	departures := make([]time.Time, count)
	began := time.Now()
	for i := range departures {
		if err := sleep(ctx, time.Until(began.Add(time.Duration(i)*interval))); err != nil {
			return nil, err
		}
		record := &kgo.Record{Topic: r.topic.name, Value: valueAt(0, r.sent, relayValueBytes)}
		r.sent++
		departures[i] = time.Now()
		r.producer.Produce(ctx, record, answers.note)
	}
	return departures, answers.await(ctx, r.producer)
}
