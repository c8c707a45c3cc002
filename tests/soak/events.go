// A pipeline through the newer features: two feeds write the same events to a topic that validates them and drops
// duplicates, and the workers of a share group accept them, or reject them into a topic of dead letters.

package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ottla/tests/soak/checker"
)

const (
	feedCount   = 2
	workerCount = 2
	workerGroup = "workers"
	// eventPrefix is the Schema Registry's, for its first schema.
	eventPrefix = "\x00\x00\x00\x00\x01"
)

func (c *cluster) preparePipeline(ctx context.Context) error {
	err := c.ask(ctx, "the pipeline's topics", func(ctx context.Context, admin *kadm.Client) error {
		clean := map[string]*string{"ottla.dedup.id": new("key"), "ottla.value.schema.validation": new("full")}
		letters := map[string]*string{"errors.deadletterqueue.group.enable": new("true")}
		return errors.Join(
			createTopic(ctx, admin, eventsTopic, nodeCount, clean), createTopic(ctx, admin, lettersTopic, 1, letters))
	})
	if err != nil {
		return err
	}
	return cmp.Or(
		eventually(ctx, "the workers' settings", c.setUpWorkers), eventually(ctx, "the events' schema", c.registerSchema))
}

func (c *cluster) setUpWorkers(ctx context.Context) error {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig,
		ResourceName: workerGroup,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
			{Name: "share.auto.offset.reset", Value: new("earliest")},
			{Name: "errors.deadletterqueue.topic.name", Value: new(lettersTopic)},
			{Name: "errors.deadletterqueue.copy.record.enable", Value: new("true")},
		},
	}}
	response, err := c.request(ctx, c.nodes[0], request)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.(*kmsg.IncrementalAlterConfigsResponse).Resources[0].ErrorCode)
}

func (c *cluster) registerSchema(ctx context.Context) error {
	url := fmt.Sprintf("http://%s/subjects/%s-value/versions", c.nodes[0].host.registry, eventsTopic)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"schema":"\"int\""}`))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.security.password != "" {
		request.SetBasicAuth(user, c.security.password)
	}
	// The dialer adds TLS where it is needed.
	response, err := (&http.Transport{DialContext: c.dialer(false), DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}

func eventValue(number int32) []byte { return binary.AppendVarint([]byte(eventPrefix), int64(number)) }

// feed skips what the other has sent once it is far behind, so that the two stay within one window.
func (l *load) feed(ctx context.Context, slot int) {
	client := l.cluster.newProducer(fmt.Sprint("feed-", slot))
	defer client.Close()
	for number := int32(0); l.wantsRecords(ctx); number = max(number+1, l.events.Sent()-100) {
		l.events.Send(number)
		record := &kgo.Record{
			Topic: eventsTopic, Partition: number % nodeCount, Key: fmt.Append(nil, number), Value: eventValue(number),
		}
		client.Produce(ctx, record, func(_ *kgo.Record, err error) {
			if err != nil {
				l.fail(fmt.Errorf("producing event %s: %w", record.Key, err))
			}
		})
	}
	l.check(client.Flush(ctx))
}

func (l *load) followEvents(ctx context.Context) {
	client := l.cluster.newClient("event-reader",
		consumeFrom(pipelinePartitions, kgo.NewOffset().At(0)), kgo.ConsumeResetOffset(kgo.NoResetOffset()))
	defer client.Close()
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		l.check(checkPassing("the event reader", fetches))
		l.eachEvent(fetches, func(record *kgo.Record, number int32) error {
			if record.Topic == lettersTopic {
				return l.events.Settled(number)
			}
			return l.events.Read(partitionOf(record), record.Offset, number)
		})
	}
}

func (l *load) work(ctx context.Context, slot int) {
	client := l.cluster.newClient(fmt.Sprint("worker-", slot), kgo.ShareGroup(workerGroup), kgo.ConsumeTopics(eventsTopic))
	defer client.Close()
	for ctx.Err() == nil {
		l.eachEvent(client.PollFetches(ctx), func(record *kgo.Record, number int32) error {
			if checker.IsPoison(number) {
				record.Ack(kgo.AckReject)
				return nil
			}
			record.Ack(kgo.AckAccept)
			return l.events.Settled(number)
		})
	}
}

func (l *load) eachEvent(fetches kgo.Fetches, take func(*kgo.Record, int32) error) {
	for record := range fetches.RecordsAll() {
		number, err := strconv.ParseInt(string(record.Key), 10, 32)
		if err != nil || string(record.Value) != string(eventValue(int32(number))) {
			l.fail(fmt.Errorf("%w: offset %d of %v has %q, %x",
				checker.ErrInvented, record.Offset, partitionOf(record), record.Key, record.Value))
			return
		}
		l.check(take(record, int32(number)))
	}
}
