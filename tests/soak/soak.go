// The course of a run: under a steady load, a fault, recovery and an audit, again and again.

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"ottla/tests/soak/checker"
)

const (
	// mostDiskBytes is several times what retention leaves.
	mostDiskBytes = 1 << 30
	// reminderPause is how often a slow recovery says who is behind.
	reminderPause = 5 * time.Second
)

type trial struct {
	folder       string
	cluster      *cluster
	checker      *checker.Checker
	transactions *checker.Transactions
	events       *checker.Events
	load         *load
	summary      *summary
}

func soak(ctx context.Context, opts options, folder string) error {
	journal, err := os.Create(filepath.Join(folder, "soak.log"))
	if err != nil {
		return err
	}
	defer journal.Close()
	log.SetOutput(io.MultiWriter(os.Stdout, journal))

	// A broken promise or a dead node ends the run from wherever it is noticed.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	t := &trial{folder: folder, checker: checker.New(), events: checker.NewEvents(), summary: newSummary()}
	t.transactions = checker.NewTransactions(transactionalPartitions)
	if t.cluster, err = newCluster(ctx, opts, folder, fail); err != nil {
		return err
	}
	defer t.cluster.close()

	fail(t.play(ctx, opts, fail))
	t.summary.print(os.Stdout, t.checker.Counts(), t.transactions, t.events.Sent())
	if cause := context.Cause(ctx); cause != context.Canceled {
		return cause
	}
	return nil
}

func (t *trial) play(ctx context.Context, opts options, fail func(error)) error {
	if err := t.cluster.start(ctx); err != nil {
		return err
	}
	t.load = t.startLoad(ctx, fail)
	if err := t.recover(ctx); err != nil {
		return err
	}
	dealer := newDealer(rand.New(rand.NewPCG(opts.seed, 0)), t.cluster, t.summary)
	for until := time.Now().Add(opts.length); time.Now().Before(until) || !dealer.hasDealtAll(); {
		if err := dealer.playNext(ctx); err != nil {
			return err
		}
		if err := t.recover(ctx); err != nil {
			return err
		}
	}
	return t.finish(ctx)
}

// recover returns once the cluster is whole again and has been audited. Only then may another node lose its tail.
func (t *trial) recover(ctx context.Context) error {
	began := time.Now()
	mark, goal := t.checker.Mark().Next(), t.transactions.Upcoming(transactorCount)
	if err := t.awaitProgress(ctx, mark, goal, t.events.Sent()+nodeCount); err != nil {
		return err
	}
	progress := time.Since(began)
	if err := t.cluster.awaitInSync(ctx); err != nil {
		return err
	}
	inSync := time.Since(began)
	if err := t.audit(ctx); err != nil {
		return err
	}
	used, err := diskUse(t.folder)
	if used > mostDiskBytes {
		return fmt.Errorf("the run's files take %d MB, so retention or logging has run away", used/1e6)
	}
	t.summary.noteRecovery(progress, inSync, used)
	log.Printf("  progress after %.1f s, in sync after %.1f s, audited", progress.Seconds(), inSync.Seconds())
	return err
}

func (t *trial) awaitProgress(ctx context.Context, mark checker.Mark, goal checker.Goal, events int32) error {
	reminded := time.Now()
	return eventually(ctx, "progress", func(context.Context) error {
		err := errors.Join(t.checker.Reached(mark, readers, groupName), t.transactions.Reached(goal), t.events.Reached(events))
		if err != nil && time.Since(reminded) > reminderPause {
			reminded = time.Now()
			log.Printf("  %v", err)
		}
		return err
	})
}

// finish wants every record acknowledged, read and committed, the same files on every node, and a clean stop.
func (t *trial) finish(ctx context.Context) error {
	log.Print("Draining")
	if err := t.load.stopProducing(ctx); err != nil {
		return err
	}
	if err := t.awaitProgress(ctx, t.checker.Mark(), t.transactions.Latest(), t.events.Sent()); err != nil {
		return err
	}
	if err := t.audit(ctx); err != nil {
		return err
	}
	t.load.stop()
	if err := eventually(ctx, "the replicas to converge", t.compareWholeReplicas); err != nil {
		return err
	}
	var failures []error
	for _, n := range t.cluster.nodes {
		failures = append(failures, n.stop(ctx), n.checkLog())
	}
	return errors.Join(failures...)
}
