// Drives kafka-go. The interface is in ../../README.md.
package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/segmentio/kafka-go"

	"ottla/tests/clients/driver"
)

type kafkaGo struct{}

func main() {
	driver.Main(kafkaGo{})
}

func (kafkaGo) Create(o driver.Options) error {
	return withConn(o, func(conn *kafka.Conn) error {
		return conn.CreateTopics(kafka.TopicConfig{Topic: o.Topic, NumPartitions: int(o.Partitions), ReplicationFactor: 1})
	})
}

func (kafkaGo) Describe(o driver.Options) (partitions int, err error) {
	err = withConn(o, func(conn *kafka.Conn) error {
		found, err := conn.ReadPartitions(o.Topic)
		partitions = len(found)
		return err
	})
	return partitions, err
}

func (kafkaGo) Delete(o driver.Options) error {
	return withConn(o, func(conn *kafka.Conn) error { return conn.DeleteTopics(o.Topic) })
}

func (kafkaGo) Produce(o driver.Options, records []driver.Record) error {
	writer := &kafka.Writer{
		Addr:         kafka.TCP(o.Brokers()...),
		Topic:        o.Topic,
		Balancer:     kafka.BalancerFunc(func(message kafka.Message, _ ...int) int { return message.Partition }),
		RequiredAcks: kafka.RequireAll,
		BatchTimeout: driver.Interval,
		Completion:   reportAcks,

		AllowAutoTopicCreation: true,
	}
	if err := writer.Compression.UnmarshalText([]byte(o.Codec)); err != nil {
		return err
	}
	if o.Singly {
		writer.BatchSize = 1
	}
	send := func(some []driver.Record) error {
		var messages []kafka.Message
		for _, record := range some {
			messages = append(messages, toMessage(record))
		}
		return writer.WriteMessages(context.Background(), messages...)
	}
	return errors.Join(o.Send(records, send, isInvalid), writer.Close())
}

func isInvalid(err error) bool {
	var failures kafka.WriteErrors
	return errors.As(err, &failures) && errors.Is(failures[0], kafka.InvalidRecord)
}

func (kafkaGo) Transact(driver.Options, []driver.Record) error {
	return errors.New("kafka-go's writer has no transactions")
}

// Consume uses the ConsumerGroup that a Reader with a group id is built on, since that hides its assignments.
func (kafkaGo) Consume(ctx context.Context, o driver.Options) error {
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID:                o.Group,
		Brokers:           o.Brokers(),
		Topics:            []string{o.Topic},
		HeartbeatInterval: driver.Interval,
		JoinGroupBackoff:  driver.Interval,
		ErrorLogger:       log.Default(),
		// After a lost connection it joins as a new member, and so waits for its old session to end.
		SessionTimeout: 6 * time.Second,
	})
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		generation, err := group.Next(ctx)
		if err != nil {
			log.Print(err) // The group joins again by itself.
			continue
		}
		for _, assignment := range generation.Assignments[o.Topic] {
			generation.Start(func(ctx context.Context) { readAssigned(ctx, o, generation, assignment) })
		}
	}
	return group.Close()
}

func (kafkaGo) Replay(ctx context.Context, o driver.Options) error {
	reader := newReader(o, 0)
	defer reader.Close()
	if err := reader.SetOffsetAt(ctx, time.UnixMilli(o.Time)); err != nil {
		return err
	}
	return follow(ctx, reader, func(int64) error { return nil })
}

// Returning ends the generation, and the next one starts from the last commit.
func readAssigned(ctx context.Context, o driver.Options, generation *kafka.Generation, assignment kafka.PartitionAssignment) {
	driver.Assigned(int32(assignment.ID))
	defer driver.Revoked(int32(assignment.ID))
	reader := newReader(o, assignment.ID)
	defer reader.Close()
	commit := func(next int64) error {
		return generation.CommitOffsets(map[string]map[int]int64{o.Topic: {assignment.ID: next}})
	}
	if err := errors.Join(reader.SetOffset(assignment.Offset), follow(ctx, reader, commit)); err != nil {
		log.Print(err)
	}
}

func follow(ctx context.Context, reader *kafka.Reader, commit func(next int64) error) error {
	for {
		message, err := reader.ReadMessage(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		if err := commit(message.Offset + 1); err != nil {
			return err
		}
		report(message)
	}
}

func newReader(o driver.Options, partition int) *kafka.Reader {
	config := kafka.ReaderConfig{
		Brokers:     o.Brokers(),
		Topic:       o.Topic,
		Partition:   partition,
		MaxWait:     driver.Interval,
		ErrorLogger: log.Default(),
	}
	if o.ReadCommitted() {
		config.IsolationLevel = kafka.ReadCommitted
	}
	return kafka.NewReader(config)
}

func withConn(o driver.Options, use func(*kafka.Conn) error) error {
	conn, err := kafka.Dial("tcp", o.Brokers()[0])
	if err != nil {
		return err
	}
	return errors.Join(use(conn), conn.Close())
}

func toMessage(in driver.Record) kafka.Message {
	out := kafka.Message{Partition: int(in.Partition), Time: time.UnixMilli(in.Timestamp), Key: in.Key, Value: in.Value}
	for _, header := range in.Headers {
		out.Headers = append(out.Headers, kafka.Header{Key: string(header[0]), Value: header[1]})
	}
	return out
}

func reportAcks(messages []kafka.Message, err error) {
	if err != nil {
		return // WriteMessages returns it.
	}
	for _, message := range messages {
		driver.Acked(int32(message.Partition), message.Offset)
	}
}

func report(in kafka.Message) {
	out := driver.Record{Partition: int32(in.Partition), Timestamp: in.Time.UnixMilli(), Key: in.Key, Value: in.Value}
	for _, header := range in.Headers {
		out.Headers = append(out.Headers, driver.Header{driver.Text(header.Key), header.Value})
	}
	driver.Received(in.Offset, out)
}
