// Kafka's own kafka-producer-perf-test and kafka-consumer-perf-test, with only the flags that they demand.

package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const perfRecords = 2_000_000

var perfTopic = topic{name: "perf", partitions: 1}

var producerPerfTest = workload{
	name:    "producer-perf-test",
	title:   "`kafka-producer-perf-test`, 100 B records",
	cluster: oneNode,
	rows:    []row{{figure: cpuPerRecord}, {figure: wallPerRecord}},
	method:  warm(prepareProducerTool),
}

var consumerPerfTest = workload{
	name:    "consumer-perf-test",
	title:   "`kafka-consumer-perf-test`, 100 B records",
	cluster: oneNode,
	rows:    []row{{figure: cpuPerRecord}, {figure: wallPerRecord}},
	method:  warm(prepareConsumerTool),
}

func prepareProducerTool(ctx context.Context, c *cluster, s scale) (round, error) {
	if err := runAloud(ctx, "scripts/install-kafka"); err != nil {
		return nil, err
	}
	records, sent := s.of(perfRecords), 0
	return func(ctx context.Context) (sample, error) {
		spent, _, err := c.runTool(ctx, "ProducerPerformance", records, "--record-size", "100", "--throughput", "-1")
		if err != nil {
			return nil, err
		}
		sent += records
		return spent.perRecord(records), c.checkAppended(ctx, perfTopic, sent)
	}, c.createTopic(ctx, perfTopic)
}

func prepareConsumerTool(ctx context.Context, c *cluster, s scale) (round, error) {
	produce, err := prepareProducerTool(ctx, c, s)
	if err != nil {
		return nil, err
	}
	if _, err := produce(ctx); err != nil {
		return nil, err
	}
	records := s.of(perfRecords)
	return func(ctx context.Context) (sample, error) {
		spent, output, err := c.runTool(ctx, "ConsumerPerformance", records)
		// It ends with 0 also when it has waited in vain.
		if err == nil && !strings.Contains(output, fmt.Sprintf(", %d, ", records)) {
			err = fmt.Errorf("the tool did not read %d records: %s", records, output)
		}
		return spent.perRecord(records), err
	}, nil
}

// runTool gives the JVM the flags that kafka-run-class.sh would.
func (c *cluster) runTool(ctx context.Context, class string, records int, flags ...string) (cost, string, error) {
	cmd := command(ctx, slices.Concat([]string{"java", "-Xmx512M"}, strings.Fields(kafkaTuning), []string{
		"-cp", kafkaLibs + "/*", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "org.apache.kafka.tools." + class,
		"--bootstrap-server", c.nodes[0].address, "--topic", perfTopic.name, "--num-records", strconv.Itoa(records),
	}, flags)...)
	cmd.Stderr = c.output
	var output []byte
	spent, err := c.costOf(func() (err error) {
		output, err = cmd.Output()
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", class, err)
	}
	return spent, string(output), err
}
