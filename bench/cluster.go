// The cluster that a workload asks for: formatted, started, killed and removed.

package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type clusterSpec struct {
	nodes int
	// settings are lines for every node's properties file. All else is each broker's default.
	settings []string
	hasTLS   bool
	// hasRegistry is for one node of Ottla.
	hasRegistry bool
}

var (
	// Kafka would wait for three brokers to create its internal topics.
	oneNode = clusterSpec{nodes: 1, settings: []string{
		"offsets.topic.replication.factor=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"share.coordinator.state.topic.replication.factor=1",
		"share.coordinator.state.topic.min.isr=1",
	}}
	threeNodes = clusterSpec{nodes: 3, settings: []string{"min.insync.replicas=2"}}
)

// deleting removes old segments within a fraction of a round, so that every round pays for its own.
func (s clusterSpec) deleting() clusterSpec {
	return s.with("log.initial.task.delay.ms=0", "log.retention.check.interval.ms=200", "log.segment.delete.delay.ms=100")
}

func (s clusterSpec) with(settings ...string) clusterSpec {
	s.settings = slices.Concat(s.settings, settings)
	return s
}

func (s clusterSpec) overTLS() clusterSpec {
	s.hasTLS = true
	return s
}

func (s clusterSpec) withRegistry() clusterSpec {
	s.hasRegistry = true
	return s
}

type cluster struct {
	trial   trial
	id      string
	nodes   []*node
	output  *os.File
	clients []*kgo.Client
	// admin serves the requests that are not under measurement. Each start makes a new one.
	admin *kgo.Client
	abort context.CancelCauseFunc
	// tls is nil for plaintext.
	tls             *tls.Config
	registryAddress string
}

// withCluster formats a cluster for use, whose context ends if a node dies, and leaves nothing of it behind.
func withCluster(ctx context.Context, t trial, use func(context.Context, *cluster) error) (err error) {
	output, err := os.OpenFile(t.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	c := &cluster{trial: t, id: randomClusterID(), output: output, abort: abort}
	defer func() {
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
			err = errors.Join(cause, err)
		}
		abort(nil)
		c.kill()
		err = errors.Join(err, output.Close(), t.space.clear())
	}()

	if err := c.format(ctx); err != nil {
		return err
	}
	return use(ctx, c)
}

func randomClusterID() string {
	var id [16]byte
	rand.Read(id[:])
	id[0] &= 0x7f // A leading dash would read as a flag.
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func (c *cluster) format(ctx context.Context) error {
	spec := c.trial.workload.cluster
	addresses, err := freeLoopbackAddresses(1 + 2*spec.nodes)
	if err != nil {
		return err
	}
	c.registryAddress = addresses[0]
	for pair := range slices.Chunk(addresses[1:], 2) {
		n, err := newNode(len(c.nodes)+1, c.trial.broker, c.trial.space.data, pair[0], pair[1], c.output)
		if err != nil {
			return err
		}
		c.nodes = append(c.nodes, n)
	}
	setting, flags := c.quorum()
	listener, settings := "PLAINTEXT", append([]string{setting}, spec.settings...)
	if spec.hasRegistry {
		settings = append(settings, "ottla.schema.registry.listener="+c.registryAddress)
	}
	if spec.hasTLS {
		store := filepath.Join(c.trial.space.data, "store.pem")
		if c.tls, err = writeStore(store); err != nil {
			return err
		}
		listener, settings = "SSL", append(settings, tlsSettings(store)...)
	}
	for _, n := range c.nodes {
		if err := n.format(ctx, c.id, n.properties(listener, settings), flags); err != nil {
			return err
		}
	}
	return nil
}

// quorum makes every node a voter, by a line of the properties and the flags of the format command.
func (c *cluster) quorum() (setting string, flags []string) {
	if len(c.nodes) == 1 {
		return "controller.quorum.bootstrap.servers=" + c.nodes[0].controllerAddress, []string{"--standalone"}
	}
	var voters []string
	for _, n := range c.nodes {
		voters = append(voters, fmt.Sprintf("%d@%s", n.id, n.controllerAddress))
	}
	return "controller.quorum.voters=" + strings.Join(voters, ","), nil
}

// start returns once the cluster answers requests.
func (c *cluster) start(ctx context.Context) (err error) {
	for _, n := range c.nodes {
		if err := n.start(ctx, c.abort); err != nil {
			return err
		}
		c.trial.logf("pid %d", n.pid)
	}
	for _, n := range c.nodes {
		if err := n.awaitListening(ctx); err != nil {
			return err
		}
	}
	if c.admin, err = c.connect(); err != nil {
		return err
	}
	return eventually(ctx, "waiting for the cluster to answer", c.checkIdentity)
}

// checkIdentity keeps the load away from a stranger that took a node's port before the node could.
func (c *cluster) checkIdentity(ctx context.Context) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	response, err := request.RequestWith(ctx, c.admin)
	switch {
	case err != nil:
		return err
	case response.ClusterID == nil || *response.ClusterID != c.id:
		return errors.New("another cluster answers on its port")
	case len(response.Brokers) != len(c.nodes):
		return fmt.Errorf("%d of its %d brokers are up", len(response.Brokers), len(c.nodes))
	}
	return nil
}

// kill is kill -9 of every node. It closes the clients too, which would otherwise keep calling the dead.
func (c *cluster) kill() {
	for _, n := range c.nodes {
		n.kill()
	}
	for _, client := range c.clients {
		client.Close()
	}
	c.clients = nil
}
