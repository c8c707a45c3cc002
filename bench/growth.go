// What ten times the work costs. Each round does the usual amount on one new cluster, and ten times that on another.

package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	cpuGrowth    figure = "times the CPU"
	memoryGrowth figure = "times the memory"
	growthFactor        = 10
)

var (
	growingPartitions  = growing("partitions", "Create and write to 100,000 partitions, against 10,000", addPartitions)
	growingGroups      = growing("groups", "Commit offsets of 100,000 groups, against 10,000", addGroups)
	growingConnections = growing("connections", "Open 5,000 connections, against 500", addConnections)
	growingLog         = growing("log", "Write 4 GB, against 400 MB", addRecords)
)

// An addition does its usual amount of work so many times.
type addition func(ctx context.Context, c *cluster, s scale, times int) error

func growing(name, title string, add addition) workload {
	return workload{
		name:      "grow-" + name,
		title:     title,
		cluster:   oneNode,
		rows:      []row{{figure: cpuGrowth}, {figure: memoryGrowth}},
		ottlaOnly: true,
		method: func(ctx context.Context, t trial) outcome {
			medians, err := t.repeat(ctx, t.plan.coldRepeats, func(ctx context.Context) (sample, error) {
				usualCPU, usualMemory, err := t.costOfAdding(ctx, add, 1)
				if err != nil {
					return nil, err
				}
				cpu, memory, err := t.costOfAdding(ctx, add, growthFactor)
				return sample{cpuGrowth: cpu / usualCPU, memoryGrowth: memory / usualMemory}, err
			})
			return outcome{medians: medians, err: err}
		},
	}
}

// costOfAdding counts a clean stop too. Otherwise the smaller run could leave all its syncing undone.
func (t trial) costOfAdding(ctx context.Context, add addition, times int) (cpuSeconds, megabytes float64, err error) {
	err = withCluster(ctx, t, func(ctx context.Context, c *cluster) error {
		if err := c.start(ctx); err != nil {
			return err
		}
		before, err := c.cpuTime()
		if err != nil {
			return err
		}
		if err := add(ctx, c, t.plan.scale, times); err != nil {
			return err
		}
		if megabytes, err = c.megabytes(anonymous); err != nil {
			return err
		}
		err = c.nodes[0].stop()
		cpuSeconds = (c.nodes[0].lifetimeCPU - before).Seconds()
		return err
	})
	return cpuSeconds, megabytes, err
}

func addPartitions(ctx context.Context, c *cluster, s scale, times int) error {
	topics := wideTopics(10*times, s)
	for ; len(topics) > 0; topics = topics[10:] {
		if err := createAndWrite(ctx, c, topics[:10]...); err != nil {
			return err
		}
	}
	return nil
}

func addGroups(ctx context.Context, c *cluster, s scale, times int) error {
	read := topic{name: "read", partitions: 1}
	if err := c.createTopic(ctx, read); err != nil {
		return err
	}
	if err := c.awaitCoordinator(ctx, "first"); err != nil {
		return err
	}
	committed := kmsg.NewOffsetCommitRequestTopic()
	committed.Topic = read.name
	committed.Partitions = append(committed.Partitions, kmsg.NewOffsetCommitRequestTopicPartition())
	for number := range times * s.of(10_000) {
		request := kmsg.NewPtrOffsetCommitRequest()
		request.Group, request.Topics = fmt.Sprintf("group-%d", number), append(request.Topics, committed)
		response, err := request.RequestWith(ctx, c.admin.Broker(c.nodes[0].id))
		if err == nil {
			err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
		}
		if err != nil {
			return fmt.Errorf("committing for %s: %w", request.Group, err)
		}
	}
	return nil
}

func addConnections(ctx context.Context, c *cluster, s scale, times int) error {
	return c.openIdleConnections(ctx, times*s.of(500))
}

func addRecords(ctx context.Context, c *cluster, s scale, times int) error {
	_, err := fill(ctx, c, times*s.of(400*megabyte))
	return err
}
