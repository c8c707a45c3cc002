// One workload on one broker: clusters come and go, rounds warm up and repeat, medians come out.

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"
)

// trialLimit is several times what the slowest workload takes on Kafka. It bounds every wait in a trial.
const trialLimit = 10 * time.Minute

// A plan says how much work a run does.
type plan struct {
	scale        scale
	warmUpRounds int // at most
	warmRepeats  int
	coldRepeats  int
	atLeast      time.Duration
	diskBytes    uint64
}

var (
	fullPlan  = plan{scale: 1, warmUpRounds: 30, warmRepeats: 5, coldRepeats: 3, diskBytes: 6 * gigabyte}
	quickPlan = plan{scale: 32, warmUpRounds: 1, warmRepeats: 1, coldRepeats: 1, diskBytes: gigabyte}
)

// A scale divides the full sizes of a workload.
type scale int

func (s scale) of(full int) int { return max(1, full/int(s)) }

func (s scale) ofTime(full time.Duration) time.Duration { return full / time.Duration(s) }

type trial struct {
	workload workload
	broker   broker
	plan     plan
	space    *workspace
}

type outcome struct {
	medians sample
	// stillWarming is set if the CPU figure had not stopped falling when the warm-up reached its bound.
	stillWarming bool
	err          error
}

// A method is the way in which a workload's rounds are repeated: warm or cold.
type method func(context.Context, trial) outcome

// A round does the same amount of work each time.
type round func(context.Context) (sample, error)

func (t trial) run(ctx context.Context) outcome {
	limit := trialLimit + t.plan.atLeast
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("not done after %v", limit))
	defer cancel()

	result := t.workload.method(ctx, t)
	if result.err == nil {
		result.err = os.Remove(t.logPath())
	} else {
		t.logf("failed: %v\n  The broker's output is in %s", result.err, t.logPath())
	}
	return result
}

// warm repeats a round on one running cluster, and measures once the broker's CPU time has stopped falling.
func warm(prepare func(context.Context, *cluster, scale) (round, error)) method {
	return func(ctx context.Context, t trial) (result outcome) {
		result.err = withCluster(ctx, t, func(ctx context.Context, c *cluster) error {
			if err := c.start(ctx); err != nil {
				return err
			}
			next, err := prepare(ctx, c, t.plan.scale)
			if err != nil {
				return err
			}
			if result.stillWarming, err = t.warmUp(ctx, c, next); err != nil {
				return err
			}
			result.medians, err = t.repeat(ctx, t.plan.warmRepeats, next)
			return err
		})
		return result
	}
}

// cold gives each round a cluster of its own, formatted but not started.
func cold(measure func(context.Context, *cluster, scale) (sample, error)) method {
	return func(ctx context.Context, t trial) outcome {
		medians, err := t.repeat(ctx, t.plan.coldRepeats, func(ctx context.Context) (figures sample, err error) {
			err = withCluster(ctx, t, func(ctx context.Context, c *cluster) error {
				figures, err = measure(ctx, c, t.plan.scale)
				return err
			})
			return figures, err
		})
		return outcome{medians: medians, err: err}
	}
}

func (t trial) warmUp(ctx context.Context, c *cluster, next round) (stillWarming bool, err error) {
	var cpuSeconds []float64
	for range t.plan.warmUpRounds {
		spent, err := c.costOf(func() error {
			_, err := next(ctx)
			return err
		})
		if err != nil {
			return false, err
		}
		cpuSeconds = append(cpuSeconds, spent.cpu.Seconds())
		if stoppedFalling(cpuSeconds) {
			break
		}
	}
	t.logf("warm-up, CPU s a round: %.2f", cpuSeconds)
	return !stoppedFalling(cpuSeconds), nil
}

func (t trial) repeat(ctx context.Context, rounds int, next round) (sample, error) {
	values := map[figure][]float64{}
	until := time.Now().Add(t.plan.atLeast)
	for done := 0; done < rounds || time.Now().Before(until); done++ {
		figures, err := next(ctx)
		if err != nil {
			return nil, err
		}
		for name, value := range figures {
			values[name] = append(values[name], value)
		}
	}

	medians := sample{}
	for _, r := range t.workload.rows {
		measured := values[r.figure]
		if len(measured) == 0 {
			return nil, errors.New("no round measured " + string(r.figure))
		}
		medians[r.figure] = median(measured)
		t.logf("%s: %s (%s to %s, n=%d)", r.figure, formatFigure(medians[r.figure]),
			formatFigure(quantile(measured, 0)), formatFigure(quantile(measured, 1)), len(measured))
	}
	return medians, nil
}

func (t trial) logPath() string {
	return t.space.logPath(t.workload.name + "-" + t.broker.name)
}

func (t trial) logf(format string, args ...any) {
	log.Printf("%s on %s: %s", t.workload.name, t.broker.name, fmt.Sprintf(format, args...))
}
