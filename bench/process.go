// What the brokers' processes cost: CPU time and memory, as the kernel counts them.

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

type cost struct {
	// cpu is the user and system time of all the cluster's nodes.
	cpu  time.Duration
	wall time.Duration
}

func (c cost) perGigabyte(bytes int) sample {
	gigabytes := float64(bytes) / gigabyte
	return sample{cpuPerGB: c.cpu.Seconds() / gigabytes, wallPerGB: c.wall.Seconds() / gigabytes}
}

func (c cost) perRecord(records int) sample {
	millions := float64(records) / 1e6
	return sample{cpuPerRecord: c.cpu.Seconds() / millions, wallPerRecord: c.wall.Seconds() / millions}
}

func (c *cluster) costOf(work func() error) (cost, error) {
	before, err := c.cpuTime()
	if err != nil {
		return cost{}, err
	}
	wall, err := timed(work)
	if err != nil {
		return cost{}, err
	}
	after, err := c.cpuTime()
	return cost{cpu: after - before, wall: wall}, err
}

func timed(work func() error) (time.Duration, error) {
	began := time.Now()
	err := work()
	return time.Since(began), err
}

func (c *cluster) cpuTime() (total time.Duration, err error) {
	for _, n := range c.nodes {
		spent, err := processCPUTime(n.pid)
		if err != nil {
			return 0, err
		}
		total += spent
	}
	return total, nil
}

// processCPUTime reads the clock that clock_getcpuclockid(3) names. It counts nanoseconds over all threads,
// ended ones too, where /proc/PID/stat has steps of 10 ms: too coarse for an idle broker.
func processCPUTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now); err != nil {
		return 0, fmt.Errorf("reading the CPU clock of process %d: %w", pid, err)
	}
	return time.Duration(now.Nano()), nil
}

// A memoryKind is a line of /proc/PID/status.
type memoryKind string

const (
	resident memoryKind = "VmRSS"
	// anonymous leaves out mapped files, which are page cache that the kernel can take back.
	anonymous memoryKind = "RssAnon"
)

func (c *cluster) megabytes(kind memoryKind) (total float64, err error) {
	for _, n := range c.nodes {
		value, err := procField(fmt.Sprintf("/proc/%d/status", n.pid), string(kind))
		if err != nil {
			return 0, err
		}
		kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(value, " kB"), 64)
		if err != nil {
			return 0, err
		}
		total += kibibytes * 1024 / megabyte
	}
	return total, nil
}

// procField finds the first line of the form "name: value".
func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %q", path, name)
}
