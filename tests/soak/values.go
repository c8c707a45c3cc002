// Record values, which say who sent them and can be checked to the last byte.

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"ottla/tests/soak/checker"
)

const nameBytes = 8

// valueOf is the record's name, from 1 to 32 times.
func valueOf(r checker.Record) []byte {
	name := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(r.Producer)), uint32(r.Sequence))
	return bytes.Repeat(name, 1+int(uint32(r.Sequence)%32))
}

func recordOf(read *kgo.Record) (checker.Record, error) {
	if value := read.Value; len(value) >= nameBytes {
		r := checker.Record{
			Producer: int32(binary.BigEndian.Uint32(value)),
			Sequence: int32(binary.BigEndian.Uint32(value[4:])),
		}
		if bytes.Equal(value, valueOf(r)) {
			return r, nil
		}
	}
	return checker.Record{}, fmt.Errorf("%w: offset %d of %v has the value %x",
		checker.ErrInvented, read.Offset, partitionOf(read), read.Value)
}

func partitionOf(r *kgo.Record) checker.Partition {
	return checker.Partition{Topic: r.Topic, Index: r.Partition}
}
