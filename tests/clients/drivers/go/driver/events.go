// Records and events, and their JSON form.

package driver

import (
	"encoding/json"
	"log"
	"os"
)

// Text is bytes that JSON shows as a string, or as null when they are nil.
type Text []byte

func (t Text) MarshalJSON() ([]byte, error) {
	if t == nil {
		return json.Marshal(nil)
	}
	return json.Marshal(string(t))
}

func (t *Text) UnmarshalJSON(encoded []byte) error {
	var text *string
	err := json.Unmarshal(encoded, &text)
	if text != nil {
		*t = Text(*text)
	}
	return err
}

// Header is a name and a value.
type Header [2]Text

// Record is a record to send, or one that was read.
type Record struct {
	Partition  int32
	Timestamp  int64
	Key, Value Text
	Headers    []Header
}

// Acked reports where the broker stored a record.
func Acked(partition int32, offset int64) {
	report("acked", fields{"partition": partition, "offset": offset})
}

// Assigned reports partitions that this member gained.
func Assigned(partitions ...int32) {
	report("assigned", fields{"partitions": append([]int32{}, partitions...)})
}

// Revoked reports partitions that this member gave up.
func Revoked(partitions ...int32) {
	report("revoked", fields{"partitions": append([]int32{}, partitions...)})
}

// Received reports a record that was read.
func Received(offset int64, record Record) {
	report("record", fields{
		"offset":    offset,
		"partition": record.Partition,
		"timestamp": record.Timestamp,
		"key":       record.Key,
		"value":     record.Value,
		"headers":   append([]Header{}, record.Headers...),
	})
}

type fields map[string]any

// An event is one write, so any goroutine may report.
func report(name string, event fields) {
	event["event"] = name
	if err := json.NewEncoder(os.Stdout).Encode(event); err != nil {
		log.Fatal(err)
	}
}
