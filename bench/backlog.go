// A consumer drains old records from the disk while producers write at full speed.

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	drainWallPerGB   figure = "consumer's wall s/GB"
	produceWallPerGB figure = "producers' wall s/GB"
)

var backlogUnderLoad = workload{
	name:    "backlog",
	title:   "Drain a backlog from disk while producing, 1 MB batches",
	cluster: oneNode.deleting(),
	rows:    []row{{figure: cpuPerGB}, {figure: drainWallPerGB}, {figure: produceWallPerGB}},
	method:  warm(prepareBacklog),
}

func prepareBacklog(ctx context.Context, c *cluster, s scale) (round, error) {
	backlog, err := fill(ctx, c, s.of(500*megabyte))
	if err != nil {
		return nil, err
	}
	live, err := reachSteadyState(ctx, c, "steady", largeBatches, s)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (sample, error) {
		if err := c.evictFromPageCache(backlog.topic); err != nil {
			return nil, err
		}
		return drainWhileProducing(ctx, backlog, live)
	}, nil
}

// drainWhileProducing writes as much as it reads.
func drainWhileProducing(ctx context.Context, backlog, live *producers) (sample, error) {
	records := backlog.acknowledged()
	var draining, producing cost
	both, err := live.cluster.costOf(func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			draining, err = readAll(ctx, backlog)
			return err
		})
		group.Go(func() (err error) {
			producing, _, err = live.measure(ctx, records)
			return err
		})
		return group.Wait()
	})
	bytes := records * backlog.load.valueBytes
	return sample{
		cpuPerGB:         both.perGigabyte(2 * bytes)[cpuPerGB],
		drainWallPerGB:   draining.perGigabyte(bytes)[wallPerGB],
		produceWallPerGB: producing.perGigabyte(bytes)[wallPerGB],
	}, err
}

// evictFromPageCache ages a topic's segments, which both brokers keep under the same names.
func (c *cluster) evictFromPageCache(t topic) error {
	for _, n := range c.nodes {
		segments, err := fs.Glob(os.DirFS(n.logDir()), t.name+"-*/*.log")
		if err != nil || len(segments) == 0 {
			return fmt.Errorf("%s holds no segments of %s", n.logDir(), t.name)
		}
		for _, segment := range segments {
			if err := evictFile(filepath.Join(n.logDir(), segment)); err != nil {
				return fmt.Errorf("evicting %s from the page cache: %w", segment, err)
			}
		}
	}
	return nil
}

func evictFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	// The kernel drops only clean pages.
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}
