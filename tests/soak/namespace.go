// Network namespaces without names. The kernel removes one, with its links and rules, when its last user is gone,
// so even a killed run leaves none behind.

package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// A nil namespace is the one in which the run began.
type namespace struct {
	handle *os.File
}

func newNamespace() (*namespace, error) {
	var n namespace
	err := elsewhere(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		n.handle, err = os.Open(threadNamespace)
		return err
	})
	return &n, err
}

// enter runs work, whose sockets and child processes then belong to the namespace for good.
func (n *namespace) enter(work func() error) error {
	if n == nil {
		return work()
	}
	return elsewhere(func() error { return unix.Setns(int(n.handle.Fd()), unix.CLONE_NEWNET) }, work)
}

// elsewhere brings the thread back and does not let it end, since the nodes that it started would die with it.
func elsewhere(leave, work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := leave(); err != nil {
		return err
	}
	failure := work()
	if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
		panic(fmt.Errorf("a thread is stuck in a network namespace: %w", err))
	}
	return failure
}

// path is how ip(8) can name it.
func (n *namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.handle.Fd()) }

// ip runs commands of ip(8) inside. It takes no nil namespace, so it cannot change the machine's own network.
func (n namespace) ip(commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return n.enter(func() error {
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("ip %q: %w: %s", commands, err, output)
		}
		return nil
	})
}

func (n namespace) sysctl(name, value string) error {
	return n.enter(func() error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) })
}
