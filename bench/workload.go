// What a workload is, and the list of them.

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// workloads is in the order of the report.
var workloads = []workload{
	produceLarge,
	consumeLarge,
	produceOverTLS,
	consumeOverTLS,
	produceSmall,
	produceZstd,
	singleRecords,
	flushedRecords,
	guardedRecords,
	endToEnd,
	latencyWhileDeleting,
	latencyWhileCompacting,
	latencyWhileDraining,
	smallTransactions,
	replicatedLarge,
	replicatedRecords,
	replicatedEndToEnd,
	failover,
	firstStart,
	crashRecovery,
	manyPartitions,
	wideRestart,
	manyProducers,
	keyedRecords,
	idleConnections,
	producerPerfTest,
	consumerPerfTest,
	sharedQueue,
	backlogUnderLoad,
	settlingGroup,
	dedupSmall,
	dedupZstd,
	dedupWindow,
	dedupFailover,
	validateAvro,
	validateZstd,
	validateProtobuf,
	validateJSON,
	growingPartitions,
	growingGroups,
	growingConnections,
	growingLog,
}

type workload struct {
	name    string
	title   string
	cluster clusterSpec
	rows    []row
	method  method
	// ottlaOnly workloads measure what Kafka lacks, and are reported in a table of their own.
	ottlaOnly bool
}

type row struct {
	figure figure
	// target is the ratio that Ottla aims for, or 0 where the aim is only to win.
	// In an ottlaOnly workload it is what the figure should stay under.
	target float64
}

// A figure names a cost and its unit. Lower is always better.
type figure string

const (
	cpuPerGB      figure = "CPU s/GB"
	wallPerGB     figure = "wall s/GB"
	cpuPerRecord  figure = "CPU µs a record"
	wallPerRecord figure = "wall µs a record"
	anonymousRSS  figure = "anonymous RSS, MB"
)

// A sample holds the figures of one round.
type sample map[figure]float64

// Sizes are decimal, as the figures are.
const (
	kilobyte = 1_000
	megabyte = 1_000 * kilobyte
	gigabyte = 1_000 * megabyte
)

func selectWorkloads(only string) ([]workload, error) {
	if only == "" {
		return workloads, nil
	}
	var chosen []workload
	for name := range strings.SplitSeq(only, ",") {
		at := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if at < 0 {
			return nil, fmt.Errorf("no workload is called %q; --list names them", name)
		}
		chosen = append(chosen, workloads[at])
	}
	return chosen, nil
}

func printWorkloads(out io.Writer, list []workload) {
	for _, w := range list {
		fmt.Fprintf(out, "%-19s %s\n", w.name, w.title)
	}
}
