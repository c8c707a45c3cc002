// The workload of the group coordinator: a crowd of consumers starts, and divides a topic among itself.

package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	crowdGroup       = "crowd"
	crowdMembers     = 200
	partitionsAPiece = 5
)

var settlingGroup = workload{
	name:    "settle",
	title:   "200 consumers settle on 1,000 partitions with `group.protocol=consumer`",
	cluster: oneNode,
	rows:    []row{{figure: seconds}},
	method:  cold(measureSettling),
}

func measureSettling(ctx context.Context, c *cluster, s scale) (sample, error) {
	members := s.of(crowdMembers)
	shared := topic{name: "shared", partitions: members * partitionsAPiece}
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	if err := c.createTopic(ctx, shared); err != nil {
		return nil, err
	}
	if err := c.awaitCoordinator(ctx, crowdGroup); err != nil {
		return nil, err
	}

	book := &ownership{owners: map[int32]int{}, shares: make([]int, members)}
	var crowd []*kgo.Client
	defer func() { closeTogether(crowd) }()
	took, err := timed(func() error {
		for member := range members {
			client, err := c.newClient(book.consumer(member, shared.name)...)
			if err != nil {
				return err
			}
			crowd = append(crowd, client)
		}
		return eventually(ctx, "waiting for the group to settle", book.checkSettled)
	})
	if err == nil {
		err = c.checkBrokerAssigns(ctx, crowdGroup)
	}
	return sample{seconds: took.Seconds()}, err
}

// closeTogether is for members of a group. One by one, each would wait out the rebalance of the one before.
func closeTogether(clients []*kgo.Client) {
	var closing sync.WaitGroup
	for _, client := range clients {
		closing.Go(client.Close)
	}
	closing.Wait()
}

// awaitCoordinator keeps the creation of the offsets topic out of the figure.
func (c *cluster) awaitCoordinator(ctx context.Context, group string) error {
	return eventually(ctx, "waiting for the coordinator of "+group, func(ctx context.Context) error {
		request := kmsg.NewPtrOffsetFetchRequest()
		request.Group = group
		response, err := request.RequestWith(ctx, c.admin)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// checkBrokerAssigns fails if the clients fell back to the classic protocol, which they do without a word.
func (c *cluster) checkBrokerAssigns(ctx context.Context, group string) error {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{group}
	response, err := request.RequestWith(ctx, c.admin)
	if err == nil && len(response.Groups) > 0 {
		err = kerr.ErrorForCode(response.Groups[0].ErrorCode)
	}
	return err
}

// ownership is what the members' applications have been told.
type ownership struct {
	mutex    sync.Mutex
	owners   map[int32]int
	shares   []int
	conflict error
}

func (o *ownership) consumer(member int, topic string) []kgo.Opt {
	change := func(apply func(member int, partition int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			o.mutex.Lock()
			defer o.mutex.Unlock()
			for _, partition := range partitions[topic] {
				apply(member, partition)
			}
		}
	}
	return []kgo.Opt{
		kgo.ConsumerGroup(crowdGroup),
		kgo.ConsumeTopics(topic),
		kgo.ServerSideBalancer(),
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(change(o.take)),
		kgo.OnPartitionsRevoked(change(o.giveUp)),
		kgo.OnPartitionsLost(change(o.giveUp)),
	}
}

func (o *ownership) take(member int, partition int32) {
	if owner, isOwned := o.owners[partition]; isOwned {
		o.conflict = fmt.Errorf("member %d was given partition %d while member %d had it", member, partition, owner)
	}
	o.owners[partition] = member
	o.shares[member]++
}

func (o *ownership) giveUp(member int, partition int32) {
	delete(o.owners, partition)
	o.shares[member]--
}

func (o *ownership) checkSettled(context.Context) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for member, share := range o.shares {
		if share != partitionsAPiece {
			return fmt.Errorf("member %d has %d partitions", member, share)
		}
	}
	return o.conflict
}
