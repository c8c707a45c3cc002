// Creating topics, and asking the broker what they hold.

package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type topic struct {
	name       string
	partitions int
	settings   map[string]int
	features   map[string]string
}

// The timestamps by which ListOffsets names the ends of a log.
const (
	logEnd   = -1
	logStart = -2
)

// createTopic puts a replica on every node, and returns once each partition's leader serves it.
func (c *cluster) createTopic(ctx context.Context, t topic) error {
	wanted := kmsg.NewCreateTopicsRequestTopic()
	wanted.Topic, wanted.NumPartitions, wanted.ReplicationFactor = t.name, int32(t.partitions), int16(len(c.nodes))
	settings := map[string]string{}
	maps.Copy(settings, t.features)
	for name, number := range t.settings {
		settings[name] = strconv.Itoa(number)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		setting := kmsg.NewCreateTopicsRequestTopicConfig()
		setting.Name, setting.Value = name, new(settings[name])
		wanted.Configs = append(wanted.Configs, setting)
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, wanted)

	response, err := request.RequestWith(ctx, c.admin)
	if err == nil && len(response.Topics) > 0 {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("creating topic %s: %w", t.name, err)
	}
	return c.awaitLeaders(ctx, t)
}

func (c *cluster) awaitLeaders(ctx context.Context, t topic) error {
	return eventually(ctx, "waiting for the leaders of "+t.name, func(ctx context.Context) error {
		_, err := c.listOffsets(ctx, t, logEnd)
		return err
	})
}

// listOffsets gives one offset for each partition, in no particular order.
func (c *cluster) listOffsets(ctx context.Context, t topic, timestamp int64) ([]int64, error) {
	wanted := kmsg.NewListOffsetsRequestTopic()
	wanted.Topic = t.name
	for index := range t.partitions {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = int32(index), timestamp
		wanted.Partitions = append(wanted.Partitions, partition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = append(request.Topics, wanted)

	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return nil, err
	}
	var offsets []int64
	for _, answer := range response.Topics {
		for _, partition := range answer.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, fmt.Errorf("%s-%d: %w", t.name, partition.Partition, err)
			}
			offsets = append(offsets, partition.Offset)
		}
	}
	if len(offsets) != t.partitions {
		return nil, fmt.Errorf("ListOffsets answered for %d of %d partitions of %s", len(offsets), t.partitions, t.name)
	}
	return offsets, nil
}

// checkAppended fails unless the broker has appended exactly as many records as it has acknowledged.
func (c *cluster) checkAppended(ctx context.Context, t topic, acknowledged int) error {
	ends, err := c.listOffsets(ctx, t, logEnd)
	if err != nil {
		return err
	}
	appended := 0
	for _, end := range ends {
		appended += int(end)
	}
	if appended != acknowledged {
		return fmt.Errorf("%s has had %d records, but %d were acknowledged", t.name, appended, acknowledged)
	}
	return nil
}

func (c *cluster) checkRetentionBegan(ctx context.Context, t topic) error {
	starts, err := c.listOffsets(ctx, t, logStart)
	if err == nil && slices.Min(starts) == 0 {
		return fmt.Errorf("a partition of %s still starts at offset 0", t.name)
	}
	return err
}
