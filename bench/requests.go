// Workloads whose cost lies in the number of requests, batches or producers. Their figures are per record.

package main

import "context"

var singleLoad = load{producers: 64, partitions: 16, valueBytes: 100, burst: 1}

var singleRecords = workload{
	name:    "single",
	title:   "One 100 B record a request, 64 producers, 16 partitions",
	cluster: oneNode,
	rows:    []row{{cpuPerRecord, 3}, {wallPerRecord, 1.5}},
	method:  produceRecords(singleLoad, 40_000, nil),
}

var flushedRecords = workload{
	name:    "single-flush",
	title:   "One 100 B record a request with `flush.messages=1`, 4 partitions",
	cluster: oneNode,
	rows:    []row{{wallPerRecord, 4}},
	method: produceRecords(load{producers: 64, partitions: 4, valueBytes: 100, burst: 1}, 8_000,
		map[string]int{"flush.messages": 1}),
}

var manyProducers = workload{
	name:    "many-producers",
	title:   "Ten 100 B records a request, 1,000 producers, 16 partitions",
	cluster: oneNode,
	rows:    []row{{figure: cpuPerRecord}, {figure: wallPerRecord}},
	method:  produceRecords(load{producers: 1_000, partitions: 16, valueBytes: 100, burst: 10}, 200_000, nil),
}

var keyedRecords = workload{
	name:    "keyed",
	title:   "Keyed 100 B records, about 4 a batch, 100 producers, 200 partitions",
	cluster: oneNode,
	rows:    []row{{figure: cpuPerRecord}, {figure: wallPerRecord}},
	method:  produceRecords(load{producers: 100, partitions: 200, valueBytes: 100, keyed: true, burst: 800}, 400_000, nil),
}

func produceRecords(l load, roundRecords int, topicSettings map[string]int) method {
	return warm(recordRounds(l, roundRecords, topicSettings))
}

func recordRounds(l load, roundRecords int, topicSettings map[string]int) func(context.Context, *cluster, scale) (round, error) {
	return func(ctx context.Context, c *cluster, s scale) (round, error) {
		writers, err := newProducers(ctx, c, "records", l, topicSettings)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context) (sample, error) {
			spent, sent, err := writers.measure(ctx, s.of(roundRecords))
			return spent.perRecord(sent), err
		}, nil
	}
}
