// Three nodes that are each broker and voter, their topics, and what they say of themselves.

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ottla/tests/soak/checker"
)

const (
	nodeCount = 3
	clusterID = "5L6g3nShT-eMCtK--X86sw"

	cachedTopic       = "cached"
	flushedTopic      = "flushed"
	transfersTopic    = "transfers"
	copiesTopic       = "copies"
	tableTopic        = "table"
	eventsTopic       = "events"
	lettersTopic      = "dlq.events"
	schemasTopic      = "_schemas"
	sharesTopic       = "__share_group_state"
	transactionsTopic = "__transaction_state"
	offsetsTopic      = "__consumer_offsets"
	offsetsPartitions = 6
)

var (
	loadedPartitions        = slices.Concat(partitionsOf(cachedTopic, 2*nodeCount), partitionsOf(flushedTopic, nodeCount))
	transferPartitions      = partitionsOf(transfersTopic, nodeCount)
	transactionalPartitions = slices.Concat(transferPartitions, partitionsOf(copiesTopic, nodeCount))
	tablePartitions         = partitionsOf(tableTopic, transactorCount)
	pipelinePartitions      = slices.Concat(partitionsOf(eventsTopic, nodeCount), partitionsOf(lettersTopic, 1))
	allPartitions           = slices.Concat(loadedPartitions, transactionalPartitions, tablePartitions, pipelinePartitions,
		partitionsOf(schemasTopic, 1), partitionsOf(sharesTopic, nodeCount),
		partitionsOf(offsetsTopic, offsetsPartitions), partitionsOf(transactionsTopic, nodeCount))

	deletingTopics  = []string{cachedTopic, flushedTopic, transfersTopic, copiesTopic, eventsTopic, lettersTopic}
	compactedTopics = []string{tableTopic, offsetsTopic, transactionsTopic, schemasTopic, sharesTopic}
)

// settings leave failure detection at its defaults. They make the slower things happen within seconds.
var settings = []string{
	"min.insync.replicas=2",
	"auto.create.topics.enable=false",
	fmt.Sprint("offsets.topic.num.partitions=", offsetsPartitions),
	"offsets.topic.segment.bytes=1048576",
	fmt.Sprint("transaction.state.log.num.partitions=", nodeCount),
	"transaction.state.log.segment.bytes=1048576",
	fmt.Sprint("share.coordinator.state.topic.num.partitions=", nodeCount),
	"share.coordinator.state.topic.segment.bytes=1048576",
	"group.consumer.session.timeout.ms=6000",
	"group.consumer.heartbeat.interval.ms=500",
	"group.share.session.timeout.ms=6000",
	"group.share.heartbeat.interval.ms=500",
	"group.share.record.lock.duration.ms=3000",
	"log.cleaner.backoff.ms=500",
	"group.initial.rebalance.delay.ms=0",
	"replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector",
	"replica.lag.time.max.ms=3000",
	"leader.imbalance.check.interval.seconds=5",
	"metadata.log.max.record.bytes.between.snapshots=8192",
	"log.flush.offset.checkpoint.interval.ms=20000",
	"log.segment.bytes=1048576",
	// About three minutes of the load, which is longer than a reader may fall behind.
	"log.retention.bytes=4194304",
	"log.retention.check.interval.ms=1000",
}

func partitionsOf(topic string, count int32) (partitions []checker.Partition) {
	for index := range count {
		partitions = append(partitions, checker.Partition{Topic: topic, Index: index})
	}
	return partitions
}

type cluster struct {
	network   *network
	nodes     []*node
	clientLog *os.File
	security  security
}

func newCluster(ctx context.Context, opts options, folder string, died func(error)) (c *cluster, err error) {
	c = &cluster{security: plaintext}
	if c.network, err = newNetwork(nodeCount); err != nil {
		return nil, err
	}
	var voters []string
	for i, h := range c.network.nodes {
		c.nodes = append(c.nodes, newNode(i+1, h, opts.binary, folder, died))
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, h.controller))
	}
	if opts.secure {
		if c.security, err = lockDown(c.network.nodes); err != nil {
			return nil, err
		}
	}
	quorum := []string{"controller.quorum.voters=" + strings.Join(voters, ",")}
	for _, n := range c.nodes {
		if err := n.format(ctx, c.security, slices.Concat(quorum, settings)); err != nil {
			return nil, err
		}
	}
	c.clientLog, err = os.Create(filepath.Join(folder, "clients.log"))
	return c, err
}

func (c *cluster) start(ctx context.Context) error {
	log.Print("Starting the cluster")
	if err := c.startNodes(); err != nil {
		return err
	}
	if err := c.preparePipeline(ctx); err != nil {
		return err
	}
	return c.ask(ctx, "the topics", func(ctx context.Context, admin *kadm.Client) error {
		return errors.Join(
			createTopic(ctx, admin, cachedTopic, 2*nodeCount, nil),
			createTopic(ctx, admin, transfersTopic, nodeCount, nil),
			createTopic(ctx, admin, copiesTopic, nodeCount, nil),
			createTopic(ctx, admin, tableTopic, transactorCount, tableSettings),
			createTopic(ctx, admin, flushedTopic, nodeCount, map[string]*string{"flush.messages": new("1")}))
	})
}

func (c *cluster) startNodes() error {
	for _, n := range c.nodes {
		if err := n.start(); err != nil {
			return err
		}
	}
	return nil
}

func createTopic(ctx context.Context, admin *kadm.Client, name string, size int32, settings map[string]*string) error {
	_, err := admin.CreateTopic(ctx, size, nodeCount, settings, name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

func (c *cluster) killNodes() {
	for _, n := range c.nodes {
		n.kill()
	}
}

func (c *cluster) close() {
	c.killNodes()
	c.clientLog.Close()
}

func (c *cluster) others(n *node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(other *node) bool { return other == n })
}

// awaitInSync returns once every node says that every partition has a leader and all its replicas in sync.
func (c *cluster) awaitInSync(ctx context.Context) error {
	return eventually(ctx, "all replicas to be in sync", func(ctx context.Context) error {
		for _, n := range c.nodes {
			response, err := c.request(ctx, n, kmsg.NewPtrMetadataRequest())
			if err == nil {
				err = checkInSync(response.(*kmsg.MetadataResponse))
			}
			if err != nil {
				return fmt.Errorf("asking %v: %w", n, err)
			}
		}
		return nil
	})
}

func checkInSync(metadata *kmsg.MetadataResponse) error {
	count := 0
	for _, t := range metadata.Topics {
		for _, p := range t.Partitions {
			if p.Leader < 0 || len(p.ISR) < nodeCount {
				return fmt.Errorf("%s-%d has leader %d, and %v in sync", *t.Topic, p.Partition, p.Leader, p.ISR)
			}
			count++
		}
	}
	if count != len(allPartitions) {
		return fmt.Errorf("it knows %d of %d partitions", count, len(allPartitions))
	}
	return nil
}

func (c *cluster) activeController(ctx context.Context) (active *node, err error) {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{
		Topic:      "__cluster_metadata",
		Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}},
	}}
	err = eventually(ctx, "an active controller", func(ctx context.Context) error {
		response, err := c.request(ctx, c.nodes[0], request)
		if err != nil {
			return err
		}
		for _, t := range response.(*kmsg.DescribeQuorumResponse).Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 && p.LeaderID >= 1 && p.LeaderID <= nodeCount {
					active = c.nodes[p.LeaderID-1]
					return nil
				}
			}
		}
		return errors.New("the quorum names no leader")
	})
	return active, err
}
