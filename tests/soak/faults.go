// The faults. Each begins, lasts and ends within its function.

package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"syscall"
	"time"
)

type fault struct {
	name string
	play func(scene, context.Context) error
	// takesAll is set if it stops every node, and so leaves none for a second fault.
	takesAll     bool
	needsNetwork bool
}

var faults = []fault{
	{name: "kill -9", play: scene.kill},
	{name: "SIGSTOP", play: scene.pause},
	{name: "cut tails", play: scene.cutPower},
	{name: "kill -9 of all", play: scene.killAll, takesAll: true},
	{name: "rolling restart", play: scene.roll, takesAll: true},
	{name: "partition", play: scene.partition, needsNetwork: true},
	{name: "one-way partition", play: scene.partitionOneWay, needsNetwork: true},
}

// secondFaults may overlap another. None loses data: with two in sync, only one replica at a time may lose its tail.
var secondFaults = []fault{
	{name: "second kill -9", play: scene.kill},
	{name: "second SIGSTOP", play: scene.pause},
	{name: "second stop", play: scene.restart},
}

// A scene is what one fault has to work with.
type scene struct {
	cluster *cluster
	victim  *node
	// length may be shorter or longer than each time-out, of nodes and of clients.
	length  time.Duration
	random  *rand.Rand
	summary *summary
}

func (s scene) announce(format string, args ...any) {
	log.Printf("%s, for %.1f s", fmt.Sprintf(format, args...), s.length.Seconds())
}

func (s scene) kill(ctx context.Context) error {
	s.announce("kill -9 of %v", s.victim)
	s.victim.kill()
	sleep(ctx, s.length)
	return s.victim.start()
}

func (s scene) pause(ctx context.Context) error {
	s.announce("SIGSTOP of %v", s.victim)
	s.victim.signal(syscall.SIGSTOP)
	sleep(ctx, s.length)
	s.victim.signal(syscall.SIGCONT)
	return nil
}

func (s scene) restart(ctx context.Context) error {
	s.announce("SIGTERM of %v", s.victim)
	if err := s.victim.stop(ctx); err != nil {
		return err
	}
	sleep(ctx, s.length)
	return s.victim.start()
}

func (s scene) cutPower(ctx context.Context) error {
	s.announce("kill -9 of %v, with cut tails", s.victim)
	s.victim.kill()
	if err := s.cutTails(); err != nil {
		return err
	}
	sleep(ctx, s.length)
	return s.victim.start()
}

func (s scene) cutTails() error {
	lost, err := s.victim.cutTails(s.random)
	s.summary.noteCut(lost)
	return err
}

// killAll leaves no replica that is known to be whole, and the one that is not comes back first.
func (s scene) killAll(ctx context.Context) error {
	s.announce("kill -9 of all, with cut tails on %v", s.victim)
	s.cluster.killNodes()
	if err := s.cutTails(); err != nil {
		return err
	}
	for _, n := range append([]*node{s.victim}, s.cluster.others(s.victim)...) {
		sleep(ctx, s.length/nodeCount)
		if err := n.start(); err != nil {
			return err
		}
	}
	return nil
}

func (s scene) roll(ctx context.Context) error {
	log.Printf("Rolling restart, from %v", s.victim)
	for _, n := range append([]*node{s.victim}, s.cluster.others(s.victim)...) {
		if err := n.stop(ctx); err != nil {
			return err
		}
		if err := n.start(); err != nil {
			return err
		}
		if err := s.cluster.awaitInSync(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A cut is the flows that a partition drops, and the words for what the victim loses.
type cut struct {
	loss  string
	flows []flow
}

func (s scene) partition(ctx context.Context) error {
	victim, a, b, clients := s.hosts()
	fromPeers := func(ports string) []flow { return append(between(victim, a, ports), between(victim, b, ports)...) }
	return s.dropOneOf(ctx,
		cut{"both peers", fromPeers(bothPorts)},
		cut{"both peers and the clients", append(fromPeers(bothPorts), between(victim, clients, bothPorts)...)},
		cut{"the peer at " + a.ip, between(victim, a, bothPorts)},
		cut{"the quorum, but not replication", fromPeers(controllerPort)},
		cut{"replication, but not the quorum", fromPeers(brokerPort)},
	)
}

func (s scene) partitionOneWay(ctx context.Context) error {
	victim, a, b, clients := s.hosts()
	return s.dropOneOf(ctx,
		cut{"its requests to peers", []flow{requests(victim, a, bothPorts), requests(victim, b, bothPorts)}},
		cut{"its peers' requests", []flow{requests(a, victim, bothPorts), requests(b, victim, bothPorts)}},
		cut{"its peers' answers", []flow{answers(victim, a, bothPorts), answers(victim, b, bothPorts)}},
		cut{"its answers to peers", []flow{answers(a, victim, bothPorts), answers(b, victim, bothPorts)}},
		cut{"its answers to clients", []flow{answers(clients, victim, bothPorts)}},
	)
}

func (s scene) hosts() (victim, a, b, clients host) {
	peers := s.cluster.others(s.victim)
	first := s.random.IntN(2)
	return s.victim.host, peers[first].host, peers[1-first].host, s.cluster.network.clients
}

func (s scene) dropOneOf(ctx context.Context, cuts ...cut) error {
	chosen := pick(s.random, cuts)
	// TCP rides out a shorter one.
	s.length += time.Second
	s.announce("Partition: %v loses %s", s.victim, chosen.loss)
	heal, err := s.cluster.network.drop(chosen.flows)
	if err != nil {
		return err
	}
	sleep(ctx, s.length)
	return heal()
}
