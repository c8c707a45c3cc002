// Reading the nodes' files. docs/storage.md has the formats.

package main

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ottla/tests/soak/checker"
)

// Places in a batch's header.
const (
	lengthAt          = 8
	lengthEnd         = 12
	lastOffsetDeltaAt = 23
	headerBytes       = 61
)

func (n *node) folderOf(p checker.Partition) string { return filepath.Join(n.logDir(), p.String()) }

// segmentsIn gives their paths, oldest first.
func segmentsIn(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var segments []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".log" {
			segments = append(segments, filepath.Join(folder, entry.Name()))
		}
	}
	return segments, err
}

// readReplica takes only the active segment of a compacted log, since each replica cleans the others in its own time.
func (n *node) readReplica(p checker.Partition) (checker.Replica, error) {
	replica := checker.Replica{Node: n.id}
	segments, err := segmentsIn(n.folderOf(p))
	if err != nil || len(segments) == 0 {
		return replica, err
	}
	if slices.Contains(compactedTopics, p.Topic) {
		segments = segments[len(segments)-1:]
	}
	if replica.Start, err = strconv.ParseInt(strings.TrimSuffix(filepath.Base(segments[0]), ".log"), 10, 64); err != nil {
		return replica, err
	}
	for _, segment := range segments {
		content, err := os.ReadFile(segment)
		if err != nil {
			return replica, err
		}
		for batch := range batchesIn(content) {
			replica.Batches = append(replica.Batches, batch)
		}
	}
	return replica, nil
}

// batchesIn yields a segment's batches with their sizes, but not one that is still being written.
func batchesIn(segment []byte) iter.Seq2[checker.Batch, int] {
	return func(yield func(checker.Batch, int) bool) {
		for rest := segment; len(rest) >= headerBytes; {
			size := lengthEnd + int(binary.BigEndian.Uint32(rest[lengthAt:]))
			if size < headerBytes || size > len(rest) {
				return
			}
			base := int64(binary.BigEndian.Uint64(rest))
			end := base + int64(binary.BigEndian.Uint32(rest[lastOffsetDeltaAt:])) + 1
			if !yield(checker.Batch{Base: base, End: end, Digest: crc32.ChecksumIEEE(rest[:size])}, size) {
				return
			}
			rest = rest[size:]
		}
	}
}

func diskUse(folder string) (total int64, err error) {
	err = filepath.Walk(folder, func(_ string, file fs.FileInfo, err error) error {
		if err == nil {
			total += file.Size()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return total, err
}
