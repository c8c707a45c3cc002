// Workloads on three nodes, where every partition has three replicas.

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var replicatedLarge = workload{
	name:    "replicated",
	title:   "Three nodes: 1 KB records in 1 MB batches, 4 partitions",
	cluster: threeNodes.deleting(),
	rows:    []row{{cpuPerGB, 3}},
	method:  produceSteadily(largeBatches, 200*megabyte),
}

var replicatedRecords = workload{
	name:    "replicated-single",
	title:   "Three nodes: one 100 B record a request, 32 producers, 16 partitions",
	cluster: threeNodes,
	rows:    []row{{wallPerRecord, 2}},
	method:  produceRecords(load{producers: 32, partitions: 16, valueBytes: 100, burst: 1}, 10_000, nil),
}

var replicatedEndToEnd = workload{
	name:    "replicated-latency",
	title:   "Three nodes: end to end at 1,000 records/s",
	cluster: threeNodes,
	rows:    []row{{latencyP50, 3}, {latencyP99, 4}},
	method:  warm(prepareLatency),
}

var failover = workload{
	name:    "failover",
	title:   "`kill -9` of a leader to the next acknowledgement",
	cluster: threeNodes,
	rows:    []row{{seconds, 4}},
	method:  cold(measureFailover),
}

func measureFailover(ctx context.Context, c *cluster, _ scale) (sample, error) {
	spread := topic{name: "spread", partitions: len(c.nodes)}
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	if err := c.createTopic(ctx, spread); err != nil {
		return nil, err
	}
	producer, err := c.connect(kgo.ManualFlushing())
	if err != nil {
		return nil, err
	}
	took, err := c.timeFailover(ctx, producer, spread, func() error { return writeToEachWith(ctx, producer, spread) })
	if err != nil {
		return nil, err
	}
	return sample{seconds: took.Seconds()}, eventually(ctx, "counting the records", func(ctx context.Context) error {
		return c.checkAppended(ctx, spread, 2*spread.partitions)
	})
}

// timeFailover writes once, kills the active controller's node, and times a second write. That is the harder case,
// since the voters must elect another before any partition can, and left to chance it would be a third of the rounds.
func (c *cluster) timeFailover(ctx context.Context, producer *kgo.Client, t topic, write func() error) (time.Duration, error) {
	if err := write(); err != nil {
		return 0, err
	}
	victim, err := c.activeController(ctx)
	if err != nil {
		return 0, err
	}
	if !leadsPartOf(producer, victim, t) {
		return 0, fmt.Errorf("node %d leads no partition of %s", victim.id, t.name)
	}
	return timed(func() error {
		victim.kill()
		return write()
	})
}

func leadsPartOf(client *kgo.Client, n *node, t topic) bool {
	for partition := range t.partitions {
		if leader, _, _ := client.PartitionLeader(t.name, int32(partition)); int(leader) == n.id {
			return true
		}
	}
	return false
}

// activeController asks the quorum, because Metadata names any broker as the controller.
func (c *cluster) activeController(ctx context.Context) (*node, error) {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{
		Topic:      "__cluster_metadata",
		Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}},
	}}
	response, err := request.RequestWith(ctx, c.admin)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("describing the quorum: %w", err)
	}
	for _, t := range response.Topics {
		for _, partition := range t.Partitions {
			if id := int(partition.LeaderID); id >= 1 && id <= len(c.nodes) {
				return c.nodes[id-1], nil
			}
		}
	}
	return nil, errors.New("the quorum names no leader")
}
