// Every record has one offset, every offset has one record, and each producer's records keep their order.

package checker

import "fmt"

// A Record is known by its producer and by its place among those that the producer sent to the partition.
type Record struct {
	Producer int32
	Sequence int32
}

func (r Record) String() string {
	return fmt.Sprintf("record %d of producer %d", r.Sequence, r.Producer)
}

const unplaced = -1

var noRecord = Record{unplaced, unplaced}

// A log is all that is known of one partition, from acknowledgements and reads alike.
type log struct {
	partition Partition
	// records goes by offset, and ends with the highest that anyone has seen.
	records []Record
	// offsets goes by producer and sequence, and has an entry for each record that was sent.
	offsets map[int32][]int64
	sent    int64
	// acknowledged is the offset after the highest that a producer was told.
	acknowledged int64
	// next is the offset after the highest that each reader has read.
	next map[Reader]int64
	// audited is where the last audit ended.
	audited int64
}

func (c *Checker) log(p Partition) *log {
	if c.logs[p] == nil {
		c.logs[p] = &log{partition: p, offsets: map[int32][]int64{}, next: map[Reader]int64{}}
	}
	return c.logs[p]
}

// Send names the record that a producer sends next.
func (c *Checker) Send(p Partition, producer int32) Record {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	l := c.log(p)
	l.offsets[producer] = append(l.offsets[producer], unplaced)
	l.sent++
	c.counts.Sent++
	return Record{producer, int32(len(l.offsets[producer]) - 1)}
}

func (c *Checker) Acknowledged(p Partition, offset int64, r Record) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	l := c.log(p)
	l.acknowledged = max(l.acknowledged, offset+1)
	c.counts.Acknowledged++
	return l.place(offset, r)
}

// A Reader begins at offset 0 and skips nothing.
type Reader struct {
	Name string
	// MayRepeat is for a group, which goes back to its last commit when partitions change hands.
	MayRepeat bool
}

func (c *Checker) Read(reader Reader, p Partition, offset int64, r Record) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	l := c.log(p)
	switch next := l.next[reader]; {
	case offset > next:
		return broken(ErrLost, "%s skipped from offset %d of %v to %d", reader.Name, next, p, offset)
	case offset < next && !reader.MayRepeat:
		return broken(ErrDuplicated, "%s went back from offset %d of %v to %d", reader.Name, next, p, offset)
	}
	l.next[reader] = max(l.next[reader], offset+1)
	c.counts.Read++
	return l.place(offset, r)
}

func (l *log) place(offset int64, r Record) error {
	offsets := l.offsets[r.Producer]
	if r.Sequence < 0 || int(r.Sequence) >= len(offsets) {
		return broken(ErrInvented, "offset %d of %v has %v, which was never sent there", offset, l.partition, r)
	}
	if known := offsets[r.Sequence]; known != unplaced && known != offset {
		return broken(ErrDuplicated, "%v is at offsets %d and %d of %v", r, known, offset, l.partition)
	}
	if offset < 0 || offset >= l.sent {
		return broken(ErrInvented, "%v is at offset %d of %v, which was sent %d records", r, offset, l.partition, l.sent)
	}
	for int64(len(l.records)) <= offset {
		l.records = append(l.records, noRecord)
	}
	if known := l.records[offset]; known != noRecord && known != r {
		return broken(ErrTwoValues, "offset %d of %v had %v, and now has %v", offset, l.partition, known, r)
	}
	l.records[offset], offsets[r.Sequence] = r, offset
	return l.checkOrder(offsets, r)
}

// checkOrder needs only the two neighbours, because in the end every record is placed.
func (l *log) checkOrder(offsets []int64, r Record) error {
	for later := max(r.Sequence, 1); later <= r.Sequence+1 && int(later) < len(offsets); later++ {
		if offsets[later] != unplaced && offsets[later] < offsets[later-1] {
			return broken(ErrReordered, "%v is at offset %d of %v, and the one sent before it at %d",
				Record{r.Producer, later}, offsets[later], l.partition, offsets[later-1])
		}
	}
	return nil
}
