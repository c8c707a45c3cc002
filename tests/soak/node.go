// One node's process, which keeps its folder, addresses and log across restarts.

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

type node struct {
	id     int
	host   host
	binary string
	// stem begins the names of its properties, its log and its log directory.
	stem string
	// died is told if the process ends of its own accord.
	died    func(error)
	process *process
}

type process struct {
	cmd      *exec.Cmd
	isEnding atomic.Bool
	gone     chan struct{}
}

func newNode(id int, h host, binary, folder string, died func(error)) *node {
	return &node{id: id, host: h, binary: binary, stem: filepath.Join(folder, fmt.Sprint("node-", id)), died: died}
}

func (n *node) String() string { return fmt.Sprint("node ", n.id) }

func (n *node) logDir() string { return n.stem }

func (n *node) format(ctx context.Context, s security, settings []string) error {
	lines := slices.Concat([]string{
		"process.roles=broker,controller",
		fmt.Sprint("node.id=", n.id),
		"broker.rack=" + rackOf(n.id),
		fmt.Sprintf("listeners=%s://%s,CONTROLLER://%s", s.protocol, n.host.broker, n.host.controller),
		"controller.listener.names=CONTROLLER",
		"ottla.schema.registry.listener=" + n.host.registry,
		"log.dirs=" + n.logDir(),
	}, s.settings, settings)
	if err := os.WriteFile(n.stem+".properties", []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, n.binary, "storage", "format", "-t", clusterID, "-c", n.stem+".properties")
	cmd.Args = append(cmd.Args, s.formatFlags...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("formatting %v: %w: %s", n, err, output)
	}
	return nil
}

func rackOf(id int) string { return fmt.Sprint("rack-", id) }

// start does not wait for the node to serve.
func (n *node) start() error {
	output, err := os.OpenFile(n.stem+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer output.Close()
	p := &process{cmd: exec.Command(n.binary, "start", n.stem+".properties"), gone: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = output, output
	// Out of Ctrl-C's reach, an interruption never looks like a crash. The kernel ends it if this process dies.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := n.host.namespace.enter(p.cmd.Start); err != nil {
		return fmt.Errorf("starting %v: %w", n, err)
	}
	n.process = p
	go func() {
		defer close(p.gone)
		_ = p.cmd.Wait() // ProcessState tells how it ended.
		if !p.isEnding.Load() {
			n.died(fmt.Errorf("%v ended by itself (%v)", n, p.cmd.ProcessState))
		}
	}()
	return nil
}

func (n *node) signal(signal syscall.Signal) {
	_ = n.process.cmd.Process.Signal(signal) // It fails only for a process that has ended, which is reported anyway.
}

// kill returns once the process is gone.
func (n *node) kill() {
	if n.process != nil {
		n.process.isEnding.Store(true)
		n.signal(syscall.SIGKILL)
		<-n.process.gone
	}
}

func (n *node) stop(ctx context.Context) error {
	n.process.isEnding.Store(true)
	n.signal(syscall.SIGTERM)
	if err := await(ctx, n.String()+" to stop", n.process.gone); err != nil {
		return err
	}
	if state := n.process.cmd.ProcessState; !state.Success() {
		return fmt.Errorf("%v did not stop cleanly (%v)", n, state)
	}
	return nil
}

// checkLog finds a panic that the process outlived, or an error: no fault here should need an operator.
func (n *node) checkLog() error {
	text, err := os.ReadFile(n.stem + ".log")
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte("panicked")) || bytes.Contains(line, []byte(" ERROR ")) {
			return fmt.Errorf("%v logged: %s", n, bytes.TrimSpace(line))
		}
	}
	return err
}
