// The records. A value follows from its place, so a consumer can check every byte and a producer copies nothing.

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// corpusBytes is several batches, so that a codec never meets the same text twice in one.
	corpusBytes = 4 << 20
	// streamSpacing sets the streams apart in the corpus, so that a record in the wrong partition is caught.
	streamSpacing = 104_729
	keyCount      = 10_000
)

var (
	corpus = makeCorpus()
	keys   = makeKeys()
)

// makeCorpus writes JSON events, the same in every run.
func makeCorpus() []byte {
	random := rand.New(rand.NewPCG(1, 2))
	actions := []string{"view", "search", "click", "add_to_cart", "checkout", "refund"}
	regions := []string{"eu-west", "eu-north", "us-east", "us-west", "ap-south"}
	var text []byte
	for len(text) < corpusBytes {
		text = fmt.Appendf(text, `{"user":%d,"session":"%08x","action":%q,"region":%q,"item":%d,"cents":%d}`,
			random.IntN(1_000_000), random.Uint32(), actions[random.IntN(len(actions))],
			regions[random.IntN(len(regions))], random.IntN(50_000), random.IntN(20_000))
	}
	return text
}

func makeKeys() [][]byte {
	all := make([][]byte, keyCount)
	for i := range all {
		all[i] = fmt.Appendf(nil, "customer-%07d", i)
	}
	return all
}

// valueAt is the value of a stream's record. Each producer writes one stream.
func valueAt(stream, sequence, size int) []byte {
	start := (stream*streamSpacing + sequence*size) % (len(corpus) - size)
	return corpus[start : start+size]
}

func keyAt(sequence int) []byte { return keys[sequence%keyCount] }

// A checker follows a topic in which partition n holds stream n, so that a record's offset is its sequence.
type checker struct {
	valueBytes int
	next       []int // by partition
}

func newChecker(partitions, valueBytes int) *checker {
	return &checker{valueBytes: valueBytes, next: make([]int, partitions)}
}

func (c *checker) check(record *kgo.Record) error {
	partition := int(record.Partition)
	expected := c.next[partition]
	if record.Offset != int64(expected) {
		return fmt.Errorf("%s-%d gave offset %d where %d was next", record.Topic, partition, record.Offset, expected)
	}
	if !bytes.Equal(record.Value, valueAt(partition, expected, c.valueBytes)) {
		return fmt.Errorf("%s-%d has a wrong value at offset %d", record.Topic, partition, expected)
	}
	c.next[partition]++
	return nil
}
