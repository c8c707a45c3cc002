// One producer's small transactions, each begun as soon as the last is committed.

package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

const wallPerTransaction figure = "ms"

var smallTransactions = workload{
	name:    "transactions",
	title:   "One producer, one record a transaction",
	cluster: oneNode,
	rows:    []row{{wallPerTransaction, 10}},
	method:  warm(prepareTransactions),
}

func prepareTransactions(ctx context.Context, c *cluster, s scale) (round, error) {
	const roundTransactions = 500
	ledger := topic{name: "ledger", partitions: 1}
	if err := c.createTopic(ctx, ledger); err != nil {
		return nil, err
	}
	client, err := c.connect(kgo.TransactionalID("bench"), kgo.ManualFlushing())
	if err != nil {
		return nil, err
	}
	committed := 0
	return func(ctx context.Context) (sample, error) {
		count := s.of(roundTransactions)
		spent, err := c.costOf(func() error { return transact(ctx, client, ledger, count) })
		if err != nil {
			return nil, err
		}
		committed += count
		err = eventually(ctx, "waiting for a record and a marker of each transaction", func(ctx context.Context) error {
			return c.checkAppended(ctx, ledger, 2*committed)
		})
		return sample{wallPerTransaction: spent.wall.Seconds() * 1e3 / float64(count)}, err
	}, nil
}

func transact(ctx context.Context, client *kgo.Client, t topic, count int) error {
	for range count {
		if err := client.BeginTransaction(); err != nil {
			return fmt.Errorf("beginning a transaction: %w", err)
		}
		if err := writeToEachWith(ctx, client, t); err != nil {
			return err
		}
		if err := client.EndTransaction(ctx, kgo.TryCommit); err != nil {
			return fmt.Errorf("committing a transaction: %w", err)
		}
	}
	return nil
}
