// The folder that a run keeps its data in, and the lock that keeps a second run out.

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const workspaceRoot = ".cache/bench"

type workspace struct {
	data string
	// logs holds the output of brokers that failed, until the next run.
	logs string
	lock *os.File
}

func claimWorkspace(neededBytes uint64) (*workspace, error) {
	root, err := filepath.Abs(workspaceRoot)
	if err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(root, "lock"))
	if err != nil {
		return nil, fmt.Errorf("%w; start the benchmark with scripts/bench", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, fmt.Errorf("another benchmark holds %s; wait for it to end", lock.Name())
	}

	w := &workspace{data: filepath.Join(root, "data"), logs: filepath.Join(root, "logs"), lock: lock}
	if err := errors.Join(emptyFolder(w.logs), emptyFolder(w.data), w.checkRoom(neededBytes)); err != nil {
		return nil, errors.Join(err, w.release())
	}
	return w, nil
}

func (w *workspace) checkRoom(neededBytes uint64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(w.data, &disk); err != nil {
		return fmt.Errorf("reading the free space of %s: %w", w.data, err)
	}
	if free := disk.Bavail * uint64(disk.Bsize); free < neededBytes {
		return fmt.Errorf("%s has %.1f GB free and the run needs %.1f GB; make room there",
			w.data, float64(free)/gigabyte, float64(neededBytes)/gigabyte)
	}
	return nil
}

// clear removes a cluster's data and waits for the disk, so that the next cluster does not pay for this one.
func (w *workspace) clear() error {
	if err := emptyFolder(w.data); err != nil {
		return err
	}
	return os.NewSyscallError("syncfs", unix.Syncfs(int(w.lock.Fd())))
}

func (w *workspace) logPath(name string) string {
	return filepath.Join(w.logs, name+".log")
}

func (w *workspace) release() error {
	return errors.Join(os.RemoveAll(w.data), w.lock.Close())
}

func emptyFolder(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.Mkdir(path, 0o755)
}
