// A power cut, played on a killed node's files: each log loses some or all of what it had not synced.

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// The layout of ottla.state, as far as it is needed.
const (
	snapshotName    = "ottla.state"
	snapshotVersion = 1
	truncationAt    = 38
	segmentCountAt  = 46
	segmentsAt      = 50
	summaryBytes    = 76
	summarySizeAt   = 16
)

// A position is a byte in a log.
type position struct {
	segment string
	bytes   int64
}

// cutTails spares the metadata log and the flushed topic, where all that matters was synced.
func (n *node) cutTails(random *rand.Rand) (lostBytes int64, err error) {
	for _, p := range allPartitions {
		// Drawn whatever the files hold, so that a seed's later choices stay the same.
		kept, isZeroed := max(0, 2*random.Float64()-1), random.IntN(3) == 0
		if p.Topic == flushedTopic {
			continue
		}
		lost, err := cutTail(n.folderOf(p), kept, isZeroed)
		if err != nil {
			return 0, fmt.Errorf("cutting %v on %v: %w", p, n, err)
		}
		lostBytes += lost
	}
	return lostBytes, nil
}

// cutTail keeps a share of the unsynced bytes. The files then end there, or go on in zeros.
func cutTail(folder string, kept float64, isZeroed bool) (lostBytes int64, err error) {
	tails, err := unsyncedTails(folder)
	if err != nil {
		return 0, err
	}
	var unsynced int64
	for _, t := range tails {
		unsynced += t.size - t.bytes
	}
	toKeep := int64(kept * float64(unsynced))
	lostBytes = unsynced - toKeep
	for _, t := range tails {
		keep := min(toKeep, t.size-t.bytes)
		toKeep -= keep
		err = errors.Join(err, os.Truncate(t.segment, t.bytes+keep))
		if isZeroed {
			err = errors.Join(err, os.Truncate(t.segment, t.size))
		}
	}
	return lostBytes, err
}

// A tail is the end of a segment, from its position to the file's size.
type tail struct {
	position
	size int64
}

func unsyncedTails(folder string) (tails []tail, err error) {
	synced, isKnown, err := recoveryPoint(folder)
	if err != nil || !isKnown {
		return nil, err
	}
	segments, err := segmentsIn(folder)
	if err != nil {
		return nil, err
	}
	for _, segment := range segments {
		file, err := os.Stat(segment)
		switch {
		case err != nil:
			return nil, err
		case segment == synced.segment:
			tails = append(tails, tail{synced, file.Size()})
		case segment > synced.segment:
			tails = append(tails, tail{position{segment, 0}, file.Size()})
		}
	}
	return tails, nil
}

// recoveryPoint is not known if the kill came in a truncation or between two snapshots. Both follow a sync.
func recoveryPoint(folder string) (synced position, isKnown bool, err error) {
	path := filepath.Join(folder, snapshotName)
	snapshot, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err := os.Stat(path + ".previous")
		return position{}, errors.Is(err, fs.ErrNotExist), nil
	}
	if err != nil {
		return position{}, false, err
	}
	numbers := binary.BigEndian
	if len(snapshot) < segmentsAt+summaryBytes || numbers.Uint16(snapshot) != snapshotVersion {
		return position{}, false, fmt.Errorf("%s is not a snapshot of version %d", path, snapshotVersion)
	}
	last := snapshot[segmentsAt+summaryBytes*(numbers.Uint32(snapshot[segmentCountAt:])-1):]
	synced = position{segmentPath(folder, int64(numbers.Uint64(last))), int64(numbers.Uint32(last[summarySizeAt:]))}
	return synced, int64(numbers.Uint64(snapshot[truncationAt:])) < 0, nil
}
