// A power cut, played on a killed node's files: each log loses some or all of what it had not synced.

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"ottla/tests/soak/checker"
)

// The layout of ottla.state, as far as it is needed.
const (
	snapshotName    = "ottla.state"
	snapshotVersion = 1
	truncationAt    = 38
	segmentCountAt  = 46
	segmentsAt      = 50
	summaryEndAt    = 8
	// A summary ends with a count of open transactions, and then those.
	summaryBytes = 88
	openBytes    = 16
)

// everything is an offset beyond every log.
const everything = math.MaxInt64

// cutTails spares the metadata log and the flushed topic, where all that matters was synced.
func (n *node) cutTails(random *rand.Rand) (lostBytes int64, err error) {
	for _, p := range allPartitions {
		// Drawn whatever the files hold, so that a seed's later choices stay the same.
		kept, isZeroed := max(0, 2*random.Float64()-1), random.IntN(3) == 0
		if p.Topic == flushedTopic {
			continue
		}
		lost, err := n.cutTail(p, kept, isZeroed)
		if err != nil {
			return 0, fmt.Errorf("cutting %v on %v: %w", p, n, err)
		}
		lostBytes += lost
	}
	return lostBytes, nil
}

// cutTail keeps a share of the unsynced bytes. The files then end there, or go on in zeros.
func (n *node) cutTail(p checker.Partition, kept float64, isZeroed bool) (lostBytes int64, err error) {
	synced, err := n.syncedUpTo(p)
	if err != nil {
		return 0, err
	}
	tails, err := unsyncedTails(n.folderOf(p), synced)
	if err != nil {
		return 0, err
	}
	var unsynced int64
	for _, t := range tails {
		unsynced += t.size - t.start
	}
	toKeep := int64(kept * float64(unsynced))
	lostBytes = unsynced - toKeep
	for _, t := range tails {
		keep := min(toKeep, t.size-t.start)
		toKeep -= keep
		err = errors.Join(err, os.Truncate(t.segment, t.start+keep))
		if isZeroed {
			err = errors.Join(err, os.Truncate(t.segment, t.size))
		}
	}
	return lostBytes, err
}

// A tail is the bytes of a segment from start to size.
type tail struct {
	segment     string
	start, size int64
}

func unsyncedTails(folder string, synced int64) (tails []tail, err error) {
	segments, err := segmentsIn(folder)
	if err != nil {
		return nil, err
	}
	for _, segment := range segments {
		content, err := os.ReadFile(segment)
		if err != nil {
			return nil, err
		}
		t := tail{segment: segment, size: int64(len(content))}
		for batch, size := range batchesIn(content) {
			if batch.Base < synced {
				t.start += int64(size)
			}
		}
		tails = append(tails, t)
	}
	return tails, nil
}

// syncedUpTo is the highest offset that any of the node's files vouches for.
func (n *node) syncedUpTo(p checker.Partition) (int64, error) {
	snapshot, first := snapshotEnd(n.folderOf(p))
	checkpoint, second := n.recoveryPoint(p)
	return max(snapshot, checkpoint), errors.Join(first, second)
}

// snapshotEnd is everything if the kill came in a truncation or between two snapshots. Both follow a sync.
func snapshotEnd(folder string) (int64, error) {
	path := filepath.Join(folder, snapshotName)
	snapshot, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(path + ".previous"); err == nil {
			return everything, nil
		}
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	numbers := binary.BigEndian
	if len(snapshot) < segmentsAt+summaryBytes || numbers.Uint16(snapshot) != snapshotVersion {
		return 0, fmt.Errorf("%s is not a snapshot of version %d", path, snapshotVersion)
	}
	if int64(numbers.Uint64(snapshot[truncationAt:])) >= 0 {
		return everything, nil
	}
	last := snapshot[segmentsAt:]
	for range numbers.Uint32(snapshot[segmentCountAt:]) - 1 {
		last = last[summaryBytes+openBytes*numbers.Uint32(last[summaryBytes-4:]):]
	}
	return int64(numbers.Uint64(last[summaryEndAt:])), nil
}

// recoveryPoint believes a line from before a truncation too, which can only spare more.
func (n *node) recoveryPoint(p checker.Partition) (int64, error) {
	metadata, first := os.ReadFile(filepath.Join(n.folderOf(p), "partition.metadata"))
	checkpoint, second := os.ReadFile(filepath.Join(n.logDir(), "recovery-point-offset-checkpoint"))
	if err := errors.Join(first, second); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	_, topicID, _ := strings.Cut(string(metadata), "topic_id: ")
	for line := range strings.Lines(string(checkpoint)) {
		if rest, ok := strings.CutPrefix(line, fmt.Sprintf("%s %d ", strings.TrimSpace(topicID), p.Index)); ok {
			var truncations, point int64
			_, err := fmt.Sscan(rest, &truncations, &point)
			return point, err
		}
	}
	return 0, nil
}
