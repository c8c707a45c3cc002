// Soak runs three real nodes and real clients through faults, and checks that nothing acknowledged is lost.
// scripts/soak builds it and starts it at the top of the repository. README.md says what it does and checks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

const (
	workspaceRoot = ".cache/soak"
	// mostMinutes keeps the checker's history within about 2 GB.
	mostMinutes = 720
	// overtime covers the last faults and checks. A run that needs more has hung.
	overtime = 10 * time.Minute
)

type options struct {
	binary string
	length time.Duration
	seed   uint64
	secure bool
}

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds | log.LUTC)
	opts, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(2)
	}
	if err := run(opts); err != nil {
		fmt.Fprintln(os.Stderr, "soak: FAILED:", err)
		os.Exit(1)
	}
	fmt.Println("soak: passed")
}

func parseOptions(args []string) (options, error) {
	flags := flag.NewFlagSet("scripts/soak", flag.ExitOnError)
	minutes := flags.Float64("minutes", 1, "begin new faults for `N` minutes, and until each kind has had a turn")
	seed := flags.Uint64("seed", uint64(rand.Uint32()), "choose the faults by `S`; the default is random")
	secure := flags.Bool("secure", false, "put TLS and SCRAM on every listener")
	if err := flags.Parse(args); err != nil {
		return options{}, err
	}
	opts := options{os.Getenv("OTTLA_BIN"), time.Duration(*minutes * float64(time.Minute)), *seed, *secure}
	switch {
	case flags.NArg() > 0:
		return opts, fmt.Errorf("unexpected argument %q; --help lists the options", flags.Arg(0))
	case !(*minutes >= 0 && *minutes <= mostMinutes):
		return opts, fmt.Errorf("--minutes takes 0 to %d", mostMinutes)
	case opts.binary == "":
		return opts, errors.New("OTTLA_BIN is not set; start the run with scripts/soak")
	}
	return opts, nil
}

// run keeps its folder only if it fails.
func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals()...)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, opts.length+overtime, fmt.Errorf("%v over its time", overtime))
	defer cancel()

	root, err := filepath.Abs(workspaceRoot)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp(root, "run-")
	if err != nil {
		return err
	}
	log.Printf("Seed %d, for %v, in %s", opts.seed, opts.length, folder)
	if err := soak(ctx, opts, folder); err != nil {
		return fmt.Errorf("%w\nThe seed was %d. Logs and data are in %s", err, opts.seed, folder)
	}
	return os.RemoveAll(folder)
}

func endingSignals() []os.Signal {
	// Listening for a hang-up would undo nohup.
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
