// Transactional producers, a loop that copies what they commit, and a read-committed reader of both.

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/tests/soak/checker"
)

const (
	// Each has a partition of the table to itself.
	transactorCount  = nodeCount
	transactionPause = 100 * time.Millisecond
	// transactionTimeout is shorter than the longer faults.
	transactionTimeout = 5 * time.Second
	// Of this many transactions, about ten are aborted and one is left open by a client that ends.
	endings, aborts = 50, 10
)

func transactionOptions(id string) []kgo.Opt {
	return []kgo.Opt{
		kgo.TransactionalID(id),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.ProduceRequestTimeout(requestTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
	}
}

// keepTransacting answers every failure as a crash would: with a new client, which fences the old one.
func (l *load) keepTransacting(ctx context.Context, producer int32) {
	name := fmt.Sprint("transactor-", producer)
	for l.wantsRecords(ctx) {
		client := l.cluster.newClient(name, transactionOptions(name)...)
		for l.wantsRecords(ctx) && l.transact(ctx, client, producer) {
			sleep(ctx, transactionPause)
		}
		client.Close()
	}
}

// transact says whether the client can go on.
func (l *load) transact(ctx context.Context, client *kgo.Client, producer int32) bool {
	r := l.transactions.Begin(producer)
	records := tableChanges(r)
	for _, p := range transferPartitions {
		records = append(records, &kgo.Record{Topic: p.Topic, Partition: p.Index, Value: valueOf(r)})
	}
	if client.BeginTransaction() != nil || client.ProduceSync(ctx, records...).FirstErr() != nil {
		return false
	}
	switch ending := rand.IntN(endings); {
	case ending == 0:
		return false
	case ending <= aborts:
		return client.EndTransaction(ctx, kgo.TryAbort) == nil
	}
	l.transactions.Committing(r)
	if client.EndTransaction(ctx, kgo.TryCommit) != nil {
		return false
	}
	l.check(l.transactions.Committed(r))
	return true
}

func (l *load) keepCopying(ctx context.Context) {
	for sleep(ctx, transactionPause) {
		session, err := kgo.NewGroupTransactSession(l.cluster.clientOptions("copier", append(transactionOptions("copier"),
			kgo.ConsumerGroup("copiers"),
			kgo.InstanceID("copier"),
			kgo.ConsumeTopics(transfersTopic),
			kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()),
			kgo.FetchIsolationLevel(kgo.ReadCommitted()),
			kgo.SessionTimeout(sessionTimeout),
			kgo.RebalanceTimeout(sessionTimeout),
			kgo.HeartbeatInterval(500*time.Millisecond),
		)...)...)
		if err != nil {
			l.fail(err)
			return
		}
		for copyNext(ctx, session) {
			sleep(ctx, transactionPause)
		}
		session.Close()
	}
}

// copyNext says whether the session can go on.
func copyNext(ctx context.Context, session *kgo.GroupTransactSession) bool {
	fetches := session.PollFetches(ctx)
	if fetches.Err() != nil || session.Begin() != nil {
		return false
	}
	var copies []*kgo.Record
	for record := range fetches.RecordsAll() {
		copies = append(copies, &kgo.Record{Topic: copiesTopic, Partition: record.Partition, Value: record.Value})
	}
	ending := rand.IntN(endings)
	if session.ProduceSync(ctx, copies...).FirstErr() != nil || ending == 0 {
		return false
	}
	_, err := session.End(ctx, ending > aborts)
	return err == nil
}

func (l *load) followCommitted(ctx context.Context) {
	const name = "committed-reader"
	client := l.cluster.newClient(name,
		consumeFrom(transactionalPartitions, kgo.NewOffset().At(0)),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		inRack(2),
	)
	defer client.Close()
	for ctx.Err() == nil {
		l.check(readEach(name, client.PollFetches(ctx), func(p checker.Partition, _ int64, r checker.Record) error {
			return l.transactions.Read(p, r)
		}))
	}
}
