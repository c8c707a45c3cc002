// One busy connection among thousands that say nothing.

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var idleConnections = workload{
	name:    "idle-connections",
	title:   "One producer of single records beside 5,000 idle connections",
	cluster: oneNode,
	rows:    []row{{figure: cpuPerRecord}, {figure: wallPerRecord}, {figure: anonymousRSS}},
	method:  warm(prepareIdleCrowd),
}

func prepareIdleCrowd(ctx context.Context, c *cluster, s scale) (round, error) {
	if err := c.openIdleConnections(ctx, s.of(5_000)); err != nil {
		return nil, err
	}
	busy, err := recordRounds(load{producers: 1, partitions: 1, valueBytes: 100, burst: 1}, 10_000, nil)(ctx, c, s)
	return func(ctx context.Context) (sample, error) {
		figures, err := busy(ctx)
		if err == nil {
			figures[anonymousRSS], err = c.megabytes(anonymous)
		}
		return figures, err
	}, err
}

// openIdleConnections has each ask one thing, so that the broker is known to have taken it. They end with ctx.
func (c *cluster) openIdleConnections(ctx context.Context, count int) error {
	request := kmsg.NewRequestFormatter().AppendRequest(nil, kmsg.NewPtrApiVersionsRequest(), 0)
	for number := range count {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", c.nodes[0].address)
		if err == nil {
			context.AfterFunc(ctx, func() { connection.Close() })
			err = awaitAnswer(connection, request)
		}
		if err != nil {
			return fmt.Errorf("opening idle connection %d: %w", number, err)
		}
	}
	return nil
}

func awaitAnswer(connection net.Conn, request []byte) error {
	if err := connection.SetDeadline(time.Now().Add(conditionLimit)); err != nil {
		return err
	}
	if _, err := connection.Write(request); err != nil {
		return err
	}
	_, err := io.ReadFull(connection, make([]byte, 4))
	return err
}
