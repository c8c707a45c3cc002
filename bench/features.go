// What a topic's feature costs beside plain produce. Kafka has none of these, so they run on Ottla alone.

package main

import "context"

const (
	plainCPU    figure = "CPU µs a record, plain"
	featureCPU  figure = "CPU µs a record, with it"
	featureCost figure = "times the CPU"
)

var besidePlainRows = []row{{figure: plainCPU}, {figure: featureCPU}, {featureCost, 2}}

// besidePlain sends the same records to a plain topic and to one with the load's features. Each round
// measures both, so that a machine whose speed drifts does not show as a cost.
func besidePlain(ctx context.Context, c *cluster, s scale, l load, roundRecords int) (round, error) {
	plain, err := reachSteadyState(ctx, c, "plain", l.with(nil), s)
	if err != nil {
		return nil, err
	}
	featured, err := reachSteadyState(ctx, c, "featured", l, s)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (sample, error) {
		figures := sample{}
		for name, writers := range map[figure]*producers{plainCPU: plain, featureCPU: featured} {
			spent, sent, err := writers.measure(ctx, s.of(roundRecords))
			if err != nil {
				return nil, err
			}
			figures[name] = spent.perRecord(sent)[cpuPerRecord]
		}
		figures[featureCost] = figures[featureCPU] / figures[plainCPU]
		return figures, nil
	}, nil
}
