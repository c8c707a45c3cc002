// Clients of the cluster. They are franz-go's, with time-outs that a fault of a few seconds can outlast.

package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const requestTimeout = 2 * time.Second

func (c *cluster) newClient(name string, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(c.clientOptions(name, options...)...)
	if err != nil {
		panic(fmt.Errorf("the options of %s: %w", name, err))
	}
	return client
}

func (c *cluster) clientOptions(name string, options ...kgo.Opt) []kgo.Opt {
	var seeds []string
	for _, n := range c.nodes {
		seeds = append(seeds, n.host.broker)
	}
	prefix := func() string { return fmt.Sprintf("%s %s ", time.Now().UTC().Format("15:04:05.000000"), name) }
	return slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.ClientID(name),
		kgo.Dialer(c.dialer(false)),
		kgo.WithLogger(kgo.BasicLogger(c.clientLog, kgo.LogLevelWarn, prefix)),
		kgo.RequestTimeoutOverhead(requestTimeout),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(min(tries, 5)) * 50 * time.Millisecond }),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.FetchMaxWait(500 * time.Millisecond),
	}, c.security.clientOptions, options)
}

// dialer may have a closed connection discard what it has not delivered. Otherwise the kernel keeps sending, and
// a request that the client gave up arrives after later ones: an idempotent produce must survive that, but a
// commit would rightly move its offset back.
func (c *cluster) dialer(discardOnClose bool) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		connection, err := c.network.clients.dial(ctx, address)
		if err != nil {
			return nil, err
		}
		if discardOnClose {
			err = connection.SetLinger(0)
		}
		return c.security.wrap(connection, address), err
	}
}

// ask repeats a question until it is answered, each time with a new client that remembers nothing.
func (c *cluster) ask(ctx context.Context, what string, question func(context.Context, *kadm.Client) error) error {
	return eventually(ctx, what, func(ctx context.Context) error {
		client := c.newClient("admin")
		defer client.Close()
		return question(ctx, kadm.NewClient(client))
	})
}

// request goes to one node, whatever a client would choose.
func (c *cluster) request(ctx context.Context, n *node, request kmsg.Request) (kmsg.Response, error) {
	client := c.newClient("admin", kgo.SeedBrokers(n.host.broker))
	defer client.Close()
	return client.SeedBrokers()[0].Request(ctx, request)
}
