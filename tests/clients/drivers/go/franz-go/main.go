// Drives franz-go. The interface is in ../../README.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/tests/clients/driver"
)

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

type franzGo struct{}

func main() {
	driver.Main(franzGo{})
}

func (franzGo) Create(o driver.Options) error {
	return withClient(o, func(client *kgo.Client) error {
		_, err := kadm.NewClient(client).CreateTopic(context.Background(), o.Partitions, -1, nil, o.Topic)
		return err
	})
}

func (franzGo) Describe(o driver.Options) (partitions int, err error) {
	err = withClient(o, func(client *kgo.Client) error {
		topics, err := kadm.NewClient(client).ListTopics(context.Background(), o.Topic)
		partitions = len(topics[o.Topic].Partitions)
		return err
	})
	return partitions, err
}

func (franzGo) Delete(o driver.Options) error {
	return withClient(o, func(client *kgo.Client) error {
		_, err := kadm.NewClient(client).DeleteTopic(context.Background(), o.Topic)
		return err
	})
}

func (franzGo) Produce(o driver.Options, records []driver.Record) error {
	produce := func(client *kgo.Client) error {
		isInvalid := func(err error) bool { return errors.Is(err, kerr.InvalidRecord) }
		return o.Send(records, func(some []driver.Record) error { return send(client, o.Topic, some) }, isInvalid)
	}
	return withClient(o, produce, kgo.ProducerBatchCompression(codecs[o.Codec]))
}

// Transact commits no offset: the library does that only for records that it has read in a group.
func (franzGo) Transact(o driver.Options, records []driver.Record) error {
	transact := func(client *kgo.Client) error {
		if err := client.BeginTransaction(); err != nil {
			return err
		}
		if err := send(client, o.Topic, records); err != nil {
			return err
		}
		return client.EndTransaction(context.Background(), kgo.TransactionEndTry(o.Commit))
	}
	return withClient(o, transact, kgo.TransactionalID(o.ID))
}

func (franzGo) Consume(ctx context.Context, o driver.Options) error {
	balancer := kgo.RangeBalancer()
	if o.Cooperative || o.Assigned {
		balancer = kgo.CooperativeStickyBalancer()
	}
	settings := []kgo.Opt{
		kgo.ConsumerGroup(o.Group),
		kgo.ConsumeTopics(cmp.Or(o.Pattern, o.Topic)),
		kgo.Balancers(balancer),
		kgo.HeartbeatInterval(driver.Interval),
		kgo.AutoCommitInterval(driver.Interval),
		kgo.GreedyAutoCommit(),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			driver.Assigned(topics[o.Topic]...)
		}),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			driver.Revoked(topics[o.Topic]...)
		}),
	}
	if o.Assigned {
		settings = append(settings, kgo.ServerSideBalancer())
	}
	if o.Pattern != "" {
		settings = append(settings, kgo.ConsumeRegex())
	}
	if o.Instance != "" {
		settings = append(settings, kgo.InstanceID(o.Instance))
	}
	return follow(ctx, o, settings...)
}

func (franzGo) Replay(ctx context.Context, o driver.Options) error {
	start := map[int32]kgo.Offset{0: kgo.NewOffset().AfterMilli(o.Time)}
	isolation := kgo.ReadUncommitted()
	if o.ReadCommitted() {
		isolation = kgo.ReadCommitted()
	}
	return follow(ctx, o,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{o.Topic: start}), kgo.FetchIsolationLevel(isolation))
}

func withClient(o driver.Options, use func(*kgo.Client) error, settings ...kgo.Opt) error {
	security, err := securityOptions(o.Properties)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(append(append(settings, security...),
		kgo.SeedBrokers(o.Brokers()...),
		kgo.FetchMaxWait(driver.Interval),
		kgo.AllowAutoTopicCreation(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelWarn, nil)))...)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}

func send(client *kgo.Client, topic string, records []driver.Record) error {
	var outgoing []*kgo.Record
	for _, record := range records {
		outgoing = append(outgoing, toRecord(topic, record))
	}
	if err := client.ProduceSync(context.Background(), outgoing...).FirstErr(); err != nil {
		return err
	}
	for _, record := range outgoing {
		driver.Acked(record.Partition, record.Offset)
	}
	return nil
}

func follow(ctx context.Context, o driver.Options, settings ...kgo.Opt) error {
	poll := func(client *kgo.Client) error {
		for {
			fetches := client.PollFetches(ctx)
			fetches.EachRecord(report)
			if ctx.Err() != nil {
				return nil
			}
			// After a lost group session the client joins again by itself.
			if err := fetches.Err(); err != nil && !errors.As(err, new(*kgo.ErrGroupSession)) {
				return err
			}
		}
	}
	return withClient(o, poll, settings...)
}

func toRecord(topic string, in driver.Record) *kgo.Record {
	out := &kgo.Record{
		Topic:     topic,
		Partition: in.Partition,
		Timestamp: time.UnixMilli(in.Timestamp),
		Key:       in.Key,
		Value:     in.Value,
	}
	for _, header := range in.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader{Key: string(header[0]), Value: header[1]})
	}
	return out
}

func report(in *kgo.Record) {
	out := driver.Record{Partition: in.Partition, Timestamp: in.Timestamp.UnixMilli(), Key: in.Key, Value: in.Value}
	for _, header := range in.Headers {
		out.Headers = append(out.Headers, driver.Header{driver.Text(header.Key), header.Value})
	}
	driver.Received(in.Offset, out)
}
