// Bench runs the same workloads on Ottla and on Apache Kafka and prints both figures with their ratio.
// scripts/bench builds it and starts it at the top of the repository.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"
)

// profileTime is how long a lone workload on a lone broker repeats, so that a profiler can attach.
const profileTime = time.Minute

type options struct {
	workloads []workload
	brokers   []string
	plan      plan
	list      bool
	chart     bool
}

func main() {
	log.SetFlags(0)
	opts, err := parseOptions(os.Args[1:])
	if err != nil {
		log.Printf("bench: %v", err)
		os.Exit(2)
	}
	if opts.list {
		printWorkloads(os.Stdout, opts.workloads)
		return
	}
	// The generator shares its cores with the broker, so it trades memory for fewer collections.
	debug.SetGCPercent(400)
	if err := run(opts); err != nil {
		log.Fatalf("bench: %v", err)
	}
}

func parseOptions(args []string) (options, error) {
	flags := flag.NewFlagSet("scripts/bench", flag.ExitOnError)
	only := flags.String("only", "", "run only these workloads, as `NAME,...`")
	which := flags.String("broker", "both", "measure `ottla|kafka|both`")
	quick := flags.Bool("quick", false, "small sizes and no repeats: a smoke test, not a measurement")
	list := flags.Bool("list", false, "name the workloads and exit")
	chart := flags.Bool("chart", false, "draw "+chartFile+" from the table in "+figuresPage+", and exit")
	atLeast := flags.Duration("at-least", 0,
		"repeat each workload for at least this `time` (default 1m for one workload on one broker)")
	if err := flags.Parse(args); err != nil {
		return options{}, err
	}
	if flags.NArg() > 0 {
		return options{}, fmt.Errorf("unexpected argument %q; name workloads with --only", flags.Arg(0))
	}

	opts := options{plan: fullPlan, list: *list, chart: *chart}
	var err error
	if opts.workloads, err = selectWorkloads(*only); err != nil {
		return options{}, err
	}
	if opts.brokers, err = selectBrokers(*which); err != nil {
		return options{}, err
	}
	if *quick {
		opts.plan = quickPlan
	} else if len(opts.workloads) == 1 && len(opts.brokers) == 1 {
		opts.plan.atLeast = profileTime
	}
	flags.Visit(func(given *flag.Flag) {
		if given.Name == "at-least" {
			opts.plan.atLeast = *atLeast
		}
	})
	return opts, nil
}

func run(opts options) (err error) {
	if opts.chart {
		return drawChart()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	space, err := claimWorkspace(opts.plan.diskBytes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, space.release()) }()

	results := report{quick: opts.plan.scale != fullPlan.scale}
	if results.machine, err = describeMachine(space.data); err != nil {
		return err
	}
	if results.brokers, err = prepareBrokers(ctx, opts.brokers); err != nil {
		return err
	}

	began := time.Now()
	for _, w := range opts.workloads {
		outcomes := compare(ctx, w, results.brokers, opts.plan, space)
		if ctx.Err() != nil {
			break
		}
		results.comparisons = append(results.comparisons, outcomes)
	}
	results.took = time.Since(began)
	results.print(os.Stdout)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return results.failures()
}

// compare runs a workload on each broker in turn. A failure is an outcome, so that the other rows survive it.
func compare(ctx context.Context, w workload, brokers []broker, p plan, space *workspace) comparison {
	outcomes := map[string]outcome{}
	for _, b := range brokers {
		if ctx.Err() == nil && (b.name == ottla || !w.ottlaOnly) {
			outcomes[b.name] = trial{workload: w, broker: b, plan: p, space: space}.run(ctx)
		}
	}
	return comparison{workload: w, outcomes: outcomes}
}
