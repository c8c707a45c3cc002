package main

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestCheckerAcceptsOnlyTheNextRecordIntact(t *testing.T) {
	const size = 100
	damaged := bytes.Clone(valueAt(1, 1, size))
	damaged[size-1] ^= 1

	for _, c := range []struct {
		name     string
		offset   int64
		value    []byte
		accepted bool
	}{
		{"the next record", 1, valueAt(1, 1, size), true},
		{"a gap", 2, valueAt(1, 2, size), false},
		{"a record delivered twice", 0, valueAt(1, 0, size), false},
		{"a record appended twice", 1, valueAt(1, 0, size), false},
		{"another partition's record", 1, valueAt(0, 1, size), false},
		{"a flipped bit", 1, damaged, false},
	} {
		follower := newChecker(2, size)
		if err := follower.check(&kgo.Record{Partition: 1, Value: valueAt(1, 0, size)}); err != nil {
			t.Fatal(err)
		}
		err := follower.check(&kgo.Record{Partition: 1, Offset: c.offset, Value: c.value})
		if (err == nil) != c.accepted {
			t.Errorf("%s: the checker says %v", c.name, err)
		}
	}
}
