// Workloads that happen once in a process's life: starting, recovering, taking on many partitions.

package main

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	seconds figure = "s"
	idleRSS figure = "then idle RSS, MB"
	idleCPU figure = "then idle CPU, %"
)

var firstStart = workload{
	name:    "start",
	title:   "Start to first acknowledgement",
	cluster: oneNode,
	rows:    []row{{seconds, 20}, {idleRSS, 20}},
	method:  cold(measureStart),
}

var crashRecovery = workload{
	name:    "crash",
	title:   "`kill -9` with 4 GB written, to the next acknowledgement",
	cluster: oneNode,
	rows:    []row{{seconds, 10}},
	method:  cold(measureRecovery),
}

var manyPartitions = workload{
	name:    "partitions",
	title:   "Create 10,000 partitions and write to them",
	cluster: oneNode,
	rows:    []row{{seconds, 5}, {idleCPU, 10}, {anonymousRSS, 8}},
	method:  cold(measurePartitions),
}

var wideRestart = workload{
	name:    "restart",
	title:   "A clean restart with 10,000 partitions",
	cluster: oneNode,
	rows:    []row{{figure: seconds}},
	method:  cold(measureWideRestart),
}

func measureStart(ctx context.Context, c *cluster, s scale) (sample, error) {
	first := topic{name: "first", partitions: 1}
	took, err := timed(func() error {
		if err := c.start(ctx); err != nil {
			return err
		}
		return createAndWrite(ctx, c, first)
	})
	if err != nil {
		return nil, err
	}
	if err := sleep(ctx, s.ofTime(3*time.Second)); err != nil {
		return nil, err
	}
	memory, err := c.megabytes(resident)
	return sample{seconds: took.Seconds(), idleRSS: memory}, err
}

func measureRecovery(ctx context.Context, c *cluster, s scale) (sample, error) {
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	written, err := fill(ctx, c, s.of(4*gigabyte))
	if err != nil {
		return nil, err
	}
	took, err := timed(func() error {
		c.kill()
		if err := c.start(ctx); err != nil {
			return err
		}
		if err := c.awaitLeaders(ctx, written.topic); err != nil {
			return err
		}
		return c.writeToEach(ctx, written.topic)
	})
	if err != nil {
		return nil, err
	}
	err = c.checkAppended(ctx, written.topic, written.acknowledged()+written.topic.partitions)
	return sample{seconds: took.Seconds()}, err
}

func measurePartitions(ctx context.Context, c *cluster, s scale) (sample, error) {
	topics := wideTopics(10, s)
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	took, err := timed(func() error { return createAndWrite(ctx, c, topics...) })
	if err != nil {
		return nil, err
	}
	percent, err := idleCPUPercent(ctx, c, s)
	if err != nil {
		return nil, err
	}
	memory, err := c.megabytes(anonymous)
	return sample{seconds: took.Seconds(), idleCPU: percent, anonymousRSS: memory}, err
}

func measureWideRestart(ctx context.Context, c *cluster, s scale) (sample, error) {
	topics := wideTopics(10, s)
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	if err := createAndWrite(ctx, c, topics...); err != nil {
		return nil, err
	}
	took, err := timed(func() error {
		if err := c.nodes[0].stop(); err != nil {
			return err
		}
		c.kill()
		if err := c.start(ctx); err != nil {
			return err
		}
		for _, t := range topics {
			if err := c.awaitLeaders(ctx, t); err != nil {
				return err
			}
		}
		return c.writeToEach(ctx, topics...)
	})
	for _, t := range topics {
		err = cmp.Or(err, c.checkAppended(ctx, t, 2*t.partitions))
	}
	return sample{seconds: took.Seconds()}, err
}

// wideTopics have 1,000 partitions each. Kafka's controller refuses a request that makes more than 10,000 records.
func wideTopics(count int, s scale) []topic {
	topics := make([]topic, count)
	for i := range topics {
		topics[i] = topic{name: fmt.Sprintf("wide-%d", i), partitions: s.of(1_000)}
	}
	return topics
}

func createAndWrite(ctx context.Context, c *cluster, topics ...topic) error {
	for _, t := range topics {
		if err := c.createTopic(ctx, t); err != nil {
			return err
		}
	}
	return c.writeToEach(ctx, topics...)
}

// idleCPUPercent is a share of one core, taken after a pause for the work that trails a load.
func idleCPUPercent(ctx context.Context, c *cluster, s scale) (float64, error) {
	// Kafka checkpoints its high watermarks at this interval, so a window holds exactly one.
	window := s.ofTime(5 * time.Second)
	if err := sleep(ctx, window); err != nil {
		return 0, err
	}
	spent, err := c.costOf(func() error { return sleep(ctx, window) })
	return 100 * spent.cpu.Seconds() / spent.wall.Seconds(), err
}
