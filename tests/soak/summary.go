// What a run did, printed when it ends.

package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"ottla/tests/soak/checker"
)

type summary struct {
	mutex            sync.Mutex
	began            time.Time
	faults           map[string]int
	skipped          []string
	cutBytes         int64
	progress, inSync []time.Duration
	mostDiskBytes    int64
	tableRecords     int
}

func newSummary() *summary { return &summary{began: time.Now(), faults: map[string]int{}} }

func (s *summary) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
}

func (s *summary) noteFault(name string) { s.update(func() { s.faults[name]++ }) }

func (s *summary) noteSkipped(name string) { s.update(func() { s.skipped = append(s.skipped, name) }) }

func (s *summary) noteCut(bytes int64) { s.update(func() { s.cutBytes += bytes }) }

func (s *summary) noteTable(records int) { s.update(func() { s.tableRecords = records }) }

func (s *summary) noteRecovery(progress, inSync time.Duration, diskBytes int64) {
	s.update(func() {
		s.progress, s.inSync = append(s.progress, progress), append(s.inSync, inSync)
		s.mostDiskBytes = max(s.mostDiskBytes, diskBytes)
	})
}

func (s *summary) print(out io.Writer, counts checker.Counts, transactions *checker.Transactions, events int32) {
	row := func(name string, value any) { fmt.Fprintf(out, "  %-28s %v\n", name, value) }
	fmt.Fprintf(out, "\nFaults in %v\n", time.Since(s.began).Round(time.Second))
	for _, name := range slices.Sorted(maps.Keys(s.faults)) {
		row(name, s.faults[name])
	}
	for _, name := range s.skipped {
		row(name, "skipped: needs root and iproute2")
	}
	row("bytes cut from tails", s.cutBytes)
	fmt.Fprintln(out, "Checked")
	row("records sent", counts.Sent)
	row("records acknowledged", counts.Acknowledged)
	row("records read", counts.Read)
	row("offsets committed", counts.Commits)
	commits, begun := transactions.Counts()
	row("transactions committed", fmt.Sprintf("%d of %d", commits, begun))
	row("records left in the table", fmt.Sprintf("%d of %d", s.tableRecords, commits*len(tableChanges(checker.Record{}))))
	row("events from two feeds", events)
	row("audits", len(s.progress))
	row("from a fault's end: progress", spread(s.progress))
	row("and all replicas in sync", spread(s.inSync))
	row("most on disk, MB", s.mostDiskBytes/1e6)
}

func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "never"
	}
	sorted := slices.Sorted(slices.Values(times))
	return fmt.Sprintf("median %.1f s, at most %.1f s", sorted[len(sorted)/2].Seconds(), sorted[len(sorted)-1].Seconds())
}
