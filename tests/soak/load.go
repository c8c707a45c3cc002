// The load: clients that work all through the run, and tell the checker everything that they see.

package main

import (
	"context"
	"sync"

	"ottla/tests/soak/checker"
)

const (
	producerCount = 3
	memberCount   = 2
)

type load struct {
	cluster      *cluster
	checker      *checker.Checker
	transactions *checker.Transactions
	events       *checker.Events
	// fail ends the run.
	fail func(error)

	// enough tells the producers to deliver what they have and end, and produced says that they have.
	enough, produced chan struct{}
	// stop returns once the other clients are closed.
	stop func()
}

func (t *trial) startLoad(ctx context.Context, fail func(error)) *load {
	l := &load{
		cluster: t.cluster, checker: t.checker, transactions: t.transactions, events: t.events, fail: fail,
		enough: make(chan struct{}), produced: make(chan struct{}),
	}
	ctx, cancel := context.WithCancel(ctx)
	var producers, others sync.WaitGroup
	for slot := range int32(producerCount) {
		producers.Go(func() { l.keepProducing(ctx, slot) })
	}
	for producer := range int32(transactorCount) {
		producers.Go(func() { l.keepTransacting(ctx, producer) })
	}
	for slot := range feedCount {
		producers.Go(func() { l.feed(ctx, slot) })
	}
	go func() {
		producers.Wait()
		close(l.produced)
	}()
	others.Go(func() { l.follow(ctx, leaderReader) })
	others.Go(func() { l.follow(ctx, rackReader, inRack(1)) })
	for slot := range memberCount {
		others.Go(func() { l.keepMember(ctx, slot) })
	}
	others.Go(func() { l.keepBookmarks(ctx) })
	others.Go(func() { l.keepCopying(ctx) })
	others.Go(func() { l.followCommitted(ctx) })
	others.Go(func() { l.followEvents(ctx) })
	for slot := range workerCount {
		others.Go(func() { l.work(ctx, slot) })
	}
	l.stop = func() {
		cancel()
		others.Wait()
	}
	return l
}

func (l *load) stopProducing(ctx context.Context) error {
	close(l.enough)
	return await(ctx, "the last acknowledgements", l.produced)
}

func (l *load) check(err error) {
	if err != nil {
		l.fail(err)
	}
}
