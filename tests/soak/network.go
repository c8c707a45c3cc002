// The network: a namespace for each node and one for the clients, joined by a router that can drop packets.
// Without the right to make namespaces, everything shares the loopback interface and nothing is dropped.

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// Ports as ip-rule(8) takes them.
const (
	brokerPort     = "9092"
	controllerPort = "9093"
	registryPort   = "8081"
	bothPorts      = brokerPort + "-" + controllerPort
)

type host struct {
	namespace *namespace
	ip        string
	// The addresses of its listeners.
	broker, controller, registry string
}

type network struct {
	// router is nil on the loopback interface.
	router  *namespace
	clients host
	nodes   []host
}

func newNetwork(nodes int) (*network, error) {
	n := &network{}
	newHost := n.routedHost
	router, err := newRouter()
	switch {
	case errors.Is(err, os.ErrPermission), errors.Is(err, exec.ErrNotFound):
		log.Printf("SKIPPING network partitions, which need root and iproute2: %v", err)
		newHost = loopbackHost
	case err != nil:
		return nil, err
	}
	n.router = router
	hosts := make([]host, 1+nodes)
	for number := range hosts {
		if hosts[number], err = newHost(number); err != nil {
			return nil, err
		}
	}
	n.clients, n.nodes = hosts[0], hosts[1:]
	return n, nil
}

func newRouter() (*namespace, error) {
	router, err := newNamespace()
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		router.ip("link set lo up"),
		router.sysctl("ipv4/ip_forward", "1"),
		// The reverse-path filter would make a one-way rule work both ways.
		router.sysctl("ipv4/conf/all/rp_filter", "0"),
		router.sysctl("ipv4/conf/default/rp_filter", "0"),
	)
	if err != nil {
		return nil, err
	}
	return router, nil
}

func (n *network) routedHost(number int) (host, error) {
	inside, err := newNamespace()
	if err != nil {
		return host{}, err
	}
	link, gateway, ip := fmt.Sprint("host", number), fmt.Sprintf("10.0.%d.1", number), fmt.Sprintf("10.0.%d.2", number)
	err = errors.Join(
		n.router.ip(
			"link add name "+link+" type veth peer name uplink netns "+inside.path(),
			"address add "+gateway+"/24 dev "+link,
			"link set "+link+" up"),
		inside.ip(
			"link set lo up",
			"address add "+ip+"/24 dev uplink",
			"link set uplink up",
			"route add default via "+gateway),
	)
	return host{inside, ip, ip + ":" + brokerPort, ip + ":" + controllerPort, ip + ":" + registryPort}, err
}

func loopbackHost(int) (host, error) {
	broker, first := reservePort()
	controller, second := reservePort()
	registry, third := reservePort()
	return host{broker: broker, controller: controller, registry: registry}, errors.Join(first, second, third)
}

// reservePort holds a port until the run ends, with a socket that does not listen. A node can still listen there,
// and while it is down the system gives the port to nobody else.
func reservePort() (address string, err error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	err = errors.Join(
		unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	if err != nil {
		return "", err
	}
	bound, err := unix.Getsockname(socket)
	if err != nil {
		return "", err
	}
	return fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port), nil
}

func (h host) dial(ctx context.Context, address string) (connection *net.TCPConn, err error) {
	err = h.namespace.enter(func() error {
		opened, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		connection, _ = opened.(*net.TCPConn)
		return err
	})
	return connection, err
}

// A flow is the packets that go one way on the connections from one host to another's listeners.
type flow string

func requests(caller, callee host, ports string) flow {
	return flow(fmt.Sprintf("from %s to %s ipproto tcp dport %s", caller.ip, callee.ip, ports))
}

func answers(caller, callee host, ports string) flow {
	return flow(fmt.Sprintf("from %s to %s ipproto tcp sport %s", callee.ip, caller.ip, ports))
}

// between is every flow of two hosts.
func between(a, b host, ports string) []flow {
	return []flow{requests(a, b, ports), answers(a, b, ports), requests(b, a, ports), answers(b, a, ports)}
}

// drop discards flows without a word to their senders, until heal is called.
func (n *network) drop(flows []flow) (heal func() error, err error) {
	change := func(verb string) error {
		var commands []string
		for _, f := range flows {
			commands = append(commands, fmt.Sprintf("rule %s %s blackhole", verb, f))
		}
		return n.router.ip(commands...)
	}
	return func() error { return change("delete") }, change("add")
}
