// One broker process, with its ports, folder and properties file.

package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

type node struct {
	id                int
	broker            broker
	folder            string
	address           string
	controllerAddress string
	output            *os.File

	pid int
	// kill returns once the process is gone. It does nothing to a node that is not running.
	kill func()
	// stop is kill by SIGTERM.
	stop func() error
	// lifetimeCPU is known once the process is gone.
	lifetimeCPU time.Duration
}

func newNode(id int, b broker, parent, address, controllerAddress string, output *os.File) (*node, error) {
	n := &node{
		id:                id,
		broker:            b,
		folder:            filepath.Join(parent, fmt.Sprintf("node-%d", id)),
		address:           address,
		controllerAddress: controllerAddress,
		output:            output,
		kill:              func() {},
	}
	return n, os.Mkdir(n.folder, 0o755)
}

func freeLoopbackAddresses(count int) ([]string, error) {
	var addresses []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		// Each stays open until all are chosen, so that they differ.
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (n *node) propertiesPath() string { return filepath.Join(n.folder, "server.properties") }

func (n *node) logDir() string { return filepath.Join(n.folder, "logs") }

func (n *node) properties(listener string, settings []string) string {
	listeners := fmt.Sprintf("%s://%s,CONTROLLER://%s", listener, n.address, n.controllerAddress)
	lines := append([]string{
		"process.roles=broker,controller",
		fmt.Sprintf("node.id=%d", n.id),
		"listeners=" + listeners,
		"advertised.listeners=" + listeners,
		"controller.listener.names=CONTROLLER",
		"log.dirs=" + n.logDir(),
	}, settings...)
	return strings.Join(lines, "\n") + "\n"
}

func (n *node) format(ctx context.Context, clusterID, properties string, flags []string) error {
	if err := os.WriteFile(n.propertiesPath(), []byte(properties), 0o644); err != nil {
		return err
	}
	arguments := []string{"format", "-t", clusterID, "-c", n.propertiesPath()}
	cmd := command(ctx, slices.Concat(n.broker.storageTool, arguments, flags)...)
	cmd.Stdout, cmd.Stderr = n.output, n.output
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("formatting node %d: %w", n.id, err)
	}
	return nil
}

// start calls died if the process ends of its own accord.
func (n *node) start(ctx context.Context, died func(error)) error {
	ctx, cancel := context.WithCancel(ctx)
	cmd := command(ctx, append(n.broker.server(n.folder), n.propertiesPath())...)
	cmd.Stdout, cmd.Stderr = n.output, n.output
	if err := cmd.Start(); err != nil {
		cancel()
		return fmt.Errorf("starting node %d: %w", n.id, err)
	}

	var isStopping atomic.Bool
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_ = cmd.Wait() // ProcessState tells how it ended.
		n.lifetimeCPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		if ctx.Err() == nil && !isStopping.Load() {
			died(fmt.Errorf("node %d ended by itself (%v)", n.id, cmd.ProcessState))
		}
	}()
	n.pid = cmd.Process.Pid
	n.kill = func() {
		cancel()
		<-gone
	}
	n.stop = func() error {
		isStopping.Store(true)
		err := cmd.Process.Signal(syscall.SIGTERM)
		<-gone
		return err
	}
	return nil
}

func (n *node) awaitListening(ctx context.Context) error {
	return eventually(ctx, fmt.Sprintf("waiting for node %d to listen", n.id), func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", n.address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}
