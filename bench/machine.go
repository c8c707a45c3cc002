// The description of the machine, without which the figures cannot be compared with another run's.

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// describeMachine tells of the disk that holds folder.
func describeMachine(folder string) (string, error) {
	var system unix.Utsname
	var load unix.Sysinfo_t
	syncMilliseconds, err := measureSync(folder)
	if err := errors.Join(err, unix.Uname(&system), unix.Sysinfo(&load)); err != nil {
		return "", fmt.Errorf("describing the machine: %w", err)
	}
	// ARM kernels name no model.
	model, _ := procField("/proc/cpuinfo", "model name")
	return fmt.Sprintf("%d cores (%s), %.0f GiB, Linux %s, %s, fdatasync %.2f ms, load average %.2f before the run",
		runtime.NumCPU(), cmp.Or(model, runtime.GOARCH), float64(load.Totalram)*float64(load.Unit)/(1<<30),
		unix.ByteSliceToString(system.Release[:]), fileSystemOf(folder), syncMilliseconds,
		float64(load.Loads[0])/(1<<unix.SI_LOAD_SHIFT)), nil
}

// measureSync gives the median milliseconds of an fdatasync after a small append.
func measureSync(folder string) (float64, error) {
	file, err := os.CreateTemp(folder, "sync")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	milliseconds := make([]float64, 51)
	for i := range milliseconds {
		if _, err := file.Write(valueAt(0, i, 100)); err != nil {
			return 0, err
		}
		took, err := timed(func() error { return unix.Fdatasync(int(file.Fd())) })
		if err != nil {
			return 0, err
		}
		milliseconds[i] = took.Seconds() * 1000
	}
	return median(milliseconds), nil
}

// fileSystemOf finds the innermost mount that holds folder.
func fileSystemOf(folder string) string {
	kind, innermost := "an unknown file system", ""
	mounts, mountsErr := os.ReadFile("/proc/self/mounts")
	folder, err := filepath.EvalSymlinks(folder)
	if mountsErr != nil || err != nil {
		return kind
	}
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		point := strings.TrimSuffix(fields[1], "/") + "/"
		if strings.HasPrefix(folder+"/", point) && len(point) >= len(innermost) {
			kind, innermost = fields[2], point
		}
	}
	return kind
}

func describeClient() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/twmb/franz-go" {
				return "franz-go " + module.Version
			}
		}
	}
	return "franz-go"
}
