// The client settings that every workload shares.

package main

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// connect makes a client that lives until the cluster is killed.
func (c *cluster) connect(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := c.newClient(options...)
	if err == nil {
		c.closeWithCluster(client)
	}
	return client, err
}

func (c *cluster) closeWithCluster(client *kgo.Client) {
	c.clients = append(c.clients, client)
}

// newClient makes a client that the caller closes. As a producer it is idempotent, which is franz-go's default.
func (c *cluster) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	var seeds []string
	for _, n := range c.nodes {
		seeds = append(seeds, n.address)
	}
	return kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.DialTLSConfig(c.tls),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.StopProducerOnDataLossDetected(),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		// Only a broker that offers to take them would pay for them.
		kgo.DisableClientMetrics(),
		// The default pauses, of 250 ms and 5 s, would be most of a start-up figure.
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(2*min(tries, 50)) * time.Millisecond }),
		kgo.MetadataMinAge(10 * time.Millisecond),
	}, options)...)
}
