// Committed offsets: those of a group whose members come and go, and those of many groups that commit rarely.

package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ottla/tests/soak/checker"
)

const (
	groupName      = "group"
	sessionTimeout = 6 * time.Second
	memberLife     = 25 * time.Second
	commitPause    = 100 * time.Millisecond
	// A busy group soon covers up a lost commit with its next. Each of these commits once in 30 s, so an audit
	// comes between.
	bookmarkGroups = 300
)

func (l *load) keepMember(ctx context.Context, slot int) {
	for number := slot; ctx.Err() == nil; number += memberCount {
		life, cancel := context.WithTimeout(ctx, memberLife*time.Duration(1+slot))
		l.beMember(life, fmt.Sprint("member-", number), protocolOf(number))
		cancel()
	}
}

// protocolOf has each member take the other protocol than the one it replaces, so the group changes back and forth.
func protocolOf(member int) kgo.Opt {
	if member/memberCount%2 == 1 {
		return kgo.ServerSideBalancer()
	}
	return kgo.Balancers(kgo.RangeBalancer())
}

func (l *load) beMember(ctx context.Context, name string, protocol kgo.Opt) {
	client := l.cluster.newClient(name,
		kgo.Dialer(l.cluster.dialer(true)),
		kgo.ConsumerGroup(groupName),
		kgo.ConsumeTopics(cachedTopic, flushedTopic),
		kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()),
		kgo.Balancers(kgo.RangeBalancer()),
		protocol,
		kgo.SessionTimeout(sessionTimeout),
		kgo.RebalanceTimeout(sessionTimeout),
		kgo.HeartbeatInterval(500*time.Millisecond),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
	)
	defer client.CloseAllowingRebalance()
	for sleep(ctx, commitPause) {
		poll, cancel := context.WithTimeout(ctx, commitPause)
		l.take(groupReader, client.PollFetches(poll))
		cancel()
		l.commitPositions(ctx, client)
		client.AllowRebalance()
	}
}

func (l *load) commitPositions(ctx context.Context, client *kgo.Client) {
	positions := client.UncommittedOffsets()
	for topic, partitions := range positions {
		for index, position := range partitions {
			if !l.checker.Offer(bookmark(groupName, topic, index), position.Offset) {
				delete(partitions, index)
			}
		}
	}
	client.CommitOffsetsSync(ctx, positions,
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
			if err != nil {
				return
			}
			for _, t := range response.Topics {
				for _, p := range t.Partitions {
					if p.ErrorCode == 0 {
						l.checker.Committed(bookmark(groupName, t.Topic, p.Partition), positions[t.Topic][p.Partition].Offset)
					}
				}
			}
		})
}

func (l *load) keepBookmarks(ctx context.Context) {
	client := l.cluster.newClient("bookmarks", kgo.Dialer(l.cluster.dialer(true)), kgo.RequestRetries(0))
	defer client.Close()
	admin := kadm.NewClient(client)
	for offset := int64(1); sleep(ctx, commitPause); offset++ {
		b := bookmark(bookmarkGroup(int(offset%bookmarkGroups)), cachedTopic, 0)
		var offsets kadm.Offsets
		offsets.AddOffset(b.Partition.Topic, b.Partition.Index, offset, -1)
		if l.checker.Offer(b, offset) && admin.CommitAllOffsets(ctx, b.Group, offsets) == nil {
			l.checker.Committed(b, offset)
		}
	}
}

func bookmarkGroup(number int) string { return fmt.Sprint("bookmarks-", number) }

func bookmark(group, topic string, index int32) checker.Bookmark {
	return checker.Bookmark{Group: group, Partition: checker.Partition{Topic: topic, Index: index}}
}

func fetchBookmarks(ctx context.Context, admin *kadm.Client) (map[checker.Bookmark]int64, error) {
	groups := []string{groupName}
	for number := range bookmarkGroups {
		groups = append(groups, bookmarkGroup(number))
	}
	found := map[checker.Bookmark]int64{}
	for group, answer := range admin.FetchManyOffsets(ctx, groups...) {
		if err := cmp.Or(answer.Err, answer.Fetched.Error()); err != nil {
			return nil, fmt.Errorf("%s: %w", group, err)
		}
		answer.Fetched.Each(func(o kadm.OffsetResponse) { found[bookmark(group, o.Topic, o.Partition)] = o.At })
	}
	return found, nil
}
