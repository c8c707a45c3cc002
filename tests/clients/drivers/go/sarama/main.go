// Drives sarama. The interface is in ../../README.md.
//
// This is built twice: with go.mod, and with old-sarama.mod and the tag "old".
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/IBM/sarama"

	"ottla/tests/clients/driver"
)

type saramaClient struct{}

func main() {
	sarama.Logger = log.Default()
	driver.Main(saramaClient{})
}

func (saramaClient) Create(o driver.Options) error {
	return withAdmin(o, func(admin sarama.ClusterAdmin) error {
		detail := sarama.TopicDetail{NumPartitions: o.Partitions, ReplicationFactor: 1}
		return admin.CreateTopic(o.Topic, &detail, false)
	})
}

// Describe asks for settings and log folders too, since old releases use version 0 of both requests.
func (saramaClient) Describe(o driver.Options) (partitions int, err error) {
	err = withAdmin(o, func(admin sarama.ClusterAdmin) error {
		topics, err := admin.ListTopics()
		if err != nil {
			return err
		}
		partitions = int(topics[o.Topic].NumPartitions)
		return findLogs(admin, o.Topic, topics[o.Topic].ReplicaAssignment[0][0])
	})
	return partitions, err
}

func (saramaClient) Delete(o driver.Options) error {
	return withAdmin(o, func(admin sarama.ClusterAdmin) error { return admin.DeleteTopic(o.Topic) })
}

func (saramaClient) Produce(o driver.Options, records []driver.Record) error {
	config := newConfig()
	if err := config.Producer.Compression.UnmarshalText([]byte(o.Codec)); err != nil {
		return err
	}
	if o.Codec == "zstd" {
		require(config, sarama.V2_1_0_0)
	}
	if o.Singly {
		makeIdempotent(config)
	}
	producer, err := sarama.NewSyncProducer(o.Brokers(), config)
	if err != nil {
		return err
	}
	defer producer.Close()
	return o.Send(records, func(some []driver.Record) error { return send(producer, o.Topic, some) }, isInvalid)
}

func makeIdempotent(config *sarama.Config) {
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Net.MaxOpenRequests = 1
}

func isInvalid(err error) bool {
	var failures sarama.ProducerErrors
	return errors.As(err, &failures) && errors.Is(failures[0].Err, sarama.ErrInvalidRecord)
}

func (saramaClient) Transact(o driver.Options, records []driver.Record) error {
	config := newConfig()
	config.Producer.Transaction.ID = o.ID
	makeIdempotent(config)
	producer, err := sarama.NewSyncProducer(o.Brokers(), config)
	if err != nil {
		return err
	}
	defer producer.Close()

	if err := producer.BeginTxn(); err != nil {
		return err
	}
	if err := send(producer, o.Topic, records); err != nil {
		return err
	}
	offsets := map[string][]*sarama.PartitionOffsetMetadata{o.Topic: {{Partition: 0, Offset: o.Offset}}}
	if err := producer.AddOffsetsToTxn(offsets, o.Group); err != nil {
		return err
	}
	if o.Commit {
		return producer.CommitTxn()
	}
	return producer.AbortTxn()
}

func (saramaClient) Consume(ctx context.Context, o driver.Options) error {
	group, err := sarama.NewConsumerGroup(o.Brokers(), o.Group, groupConfig(o))
	if err != nil {
		return err
	}
	// Each call lasts for one session. As in the library's examples, one that fails is tried again.
	for ctx.Err() == nil {
		if err := group.Consume(ctx, []string{o.Topic}, member{}); err != nil {
			log.Print(err)
			time.Sleep(driver.Interval)
		}
	}
	return group.Close()
}

func (saramaClient) Replay(ctx context.Context, o driver.Options) error {
	config := newConfig()
	if o.ReadCommitted() {
		config.Consumer.IsolationLevel = sarama.ReadCommitted
	}
	client, err := sarama.NewClient(o.Brokers(), config)
	if err != nil {
		return err
	}
	defer client.Close()
	offset, err := client.GetOffset(o.Topic, 0, o.Time)
	if err != nil {
		return err
	}
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return err
	}
	partition, err := consumer.ConsumePartition(o.Topic, 0, offset)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, partition.AsyncClose)
	for message := range partition.Messages() {
		report(message)
	}
	return nil
}

type member struct{}

func (member) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (member) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (member) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	driver.Assigned(claim.Partition())
	defer driver.Revoked(claim.Partition())
	for message := range claim.Messages() {
		report(message)
		session.MarkMessage(message, "")
	}
	return nil
}

func newConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Consumer.MaxWaitTime = driver.Interval
	return config
}

func groupConfig(o driver.Options) *sarama.Config {
	config := newConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = driver.Interval
	config.Consumer.Group.Heartbeat.Interval = driver.Interval
	if o.Cooperative {
		config.Consumer.Group.Rebalance.GroupStrategies = cooperativeStrategies()
	}
	if o.Instance != "" {
		config.Consumer.Group.InstanceId = o.Instance
		require(config, sarama.V2_3_0_0)
	}
	return config
}

// The library picks request versions by the Kafka release in its config, which a feature may have to raise.
func require(config *sarama.Config, release sarama.KafkaVersion) {
	if !config.Version.IsAtLeast(release) {
		config.Version = release
	}
}

func withAdmin(o driver.Options, use func(sarama.ClusterAdmin) error) error {
	admin, err := sarama.NewClusterAdmin(o.Brokers(), newConfig())
	if err != nil {
		return err
	}
	return errors.Join(use(admin), admin.Close())
}

func findLogs(admin sarama.ClusterAdmin, topic string, broker int32) error {
	folders, err := admin.DescribeLogDirs([]int32{broker})
	if err != nil {
		return err
	}
	for _, folder := range folders[broker] {
		for _, stored := range folder.Topics {
			if stored.Topic == topic {
				return nil
			}
		}
	}
	return fmt.Errorf("no log folder of broker %d holds %s", broker, topic)
}

func send(producer sarama.SyncProducer, topic string, records []driver.Record) error {
	var messages []*sarama.ProducerMessage
	for _, record := range records {
		messages = append(messages, toMessage(topic, record))
	}
	if err := producer.SendMessages(messages); err != nil {
		return err
	}
	for _, message := range messages {
		driver.Acked(message.Partition, message.Offset)
	}
	return nil
}

func toMessage(topic string, in driver.Record) *sarama.ProducerMessage {
	out := &sarama.ProducerMessage{
		Topic:     topic,
		Partition: in.Partition,
		Timestamp: time.UnixMilli(in.Timestamp),
		Key:       sarama.ByteEncoder(in.Key),
		Value:     sarama.ByteEncoder(in.Value),
	}
	for _, header := range in.Headers {
		out.Headers = append(out.Headers, sarama.RecordHeader{Key: header[0], Value: header[1]})
	}
	return out
}

func report(in *sarama.ConsumerMessage) {
	out := driver.Record{Partition: in.Partition, Timestamp: in.Timestamp.UnixMilli(), Key: in.Key, Value: in.Value}
	for _, header := range in.Headers {
		out.Headers = append(out.Headers, driver.Header{header.Key, header.Value})
	}
	driver.Received(in.Offset, out)
}
