// The replicas' files hold the same batches.

package checker

import "slices"

// A Batch is one in a segment file. Its digest covers every byte, so the leader epoch too.
type Batch struct {
	Base, End int64
	Digest    uint32
}

type Replica struct {
	Node int
	// Start is where the files that were read begin.
	Start   int64
	Batches []Batch
}

// CompareReplicas wants every replica to reach end, and all to agree below it. Each deletes by its own clock
// and segments, so they may start at different offsets.
func CompareReplicas(p Partition, end int64, replicas []Replica) error {
	var start int64
	for _, r := range replicas {
		if err := r.checkWhole(p, end); err != nil {
			return err
		}
		start = max(start, r.Start)
	}
	first := replicas[0].between(start, end)
	for _, r := range replicas[1:] {
		// Both cover the same offsets without a gap, so neither runs out before they differ.
		for i, batch := range r.between(start, end) {
			if batch != first[i] {
				return broken(ErrDiverged, "%v has %+v on node %d and %+v on node %d",
					p, first[i], replicas[0].Node, batch, r.Node)
			}
		}
	}
	return nil
}

// DropCleaned takes the active segments of a compacted log, and leaves only what is in all of them. Before that, one
// may hold a copy of what another has cleaned.
func DropCleaned(replicas []Replica) {
	var start int64
	for _, r := range replicas {
		start = max(start, r.Start)
	}
	for i, r := range replicas {
		replicas[i] = Replica{r.Node, min(start, r.End()), r.between(start, r.End())}
	}
}

// End is the offset after its last record.
func (r Replica) End() int64 {
	if len(r.Batches) == 0 {
		return r.Start
	}
	return r.Batches[len(r.Batches)-1].End
}

func (r Replica) checkWhole(p Partition, end int64) error {
	for i := 1; i < len(r.Batches); i++ {
		if before, batch := r.Batches[i-1], r.Batches[i]; batch.Base != before.End {
			return broken(ErrDiverged, "%v goes from offset %d to %d on node %d", p, before.End-1, batch.Base, r.Node)
		}
	}
	if r.End() < end {
		return broken(ErrDiverged, "%v ends at offset %d on node %d, short of %d", p, r.End(), r.Node, end)
	}
	return nil
}

func (r Replica) between(start, end int64) []Batch {
	return slices.DeleteFunc(slices.Clone(r.Batches), func(b Batch) bool { return b.End <= start || b.Base >= end })
}
