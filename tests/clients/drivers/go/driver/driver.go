// Package driver is the side of the interface in ../../README.md that all the Go drivers share.
package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

// Interval is the time between heartbeats and between commits, and the longest wait in a fetch.
const Interval = 100 * time.Millisecond

// Options holds the options of all the commands.
type Options struct {
	Bootstrap   string
	Topic       string
	Partitions  int32
	Codec       string
	Singly      bool
	Group       string
	Cooperative bool
	Instance    string
	Assigned    bool
	Pattern     string
	Time        int64
	Isolation   string
	ID          string
	Offset      int64
	Commit      bool
	Properties  map[string]string
}

// ReadCommitted tells whether a reader is to leave out open and aborted transactions.
func (o Options) ReadCommitted() bool {
	return o.Isolation == "read_committed"
}

// Brokers lists the bootstrap addresses.
func (o Options) Brokers() []string {
	return strings.Split(o.Bootstrap, ",")
}

// Send hands the records to a producer: all at once or, with Singly, going on after each that is invalid.
func (o Options) Send(records []Record, send func([]Record) error, isInvalid func(error) bool) error {
	if !o.Singly {
		return send(records)
	}
	for single := range slices.Chunk(records, 1) {
		if err := send(single); isInvalid(err) {
			report("invalid", fields{"reason": err.Error()})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Client is what each library implements. The context ends when standard input does.
type Client interface {
	Create(Options) error
	Describe(Options) (partitions int, err error)
	Delete(Options) error
	Produce(Options, []Record) error
	Transact(Options, []Record) error
	Consume(context.Context, Options) error
	Replay(context.Context, Options) error
}

// Main carries out the command line, and exits with status 1 on a failure.
func Main(client Client) {
	if err := run(client, os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(client Client, command, encodedOptions string) error {
	var options Options
	if err := json.Unmarshal([]byte(encodedOptions), &options); err != nil {
		return err
	}
	switch command {
	case "create":
		return client.Create(options)
	case "describe":
		return describe(client, options)
	case "delete":
		return client.Delete(options)
	case "produce":
		return sendInput(client.Produce, options)
	case "transact":
		return sendInput(client.Transact, options)
	case "consume":
		return client.Consume(untilInputEnds(), options)
	case "replay":
		return client.Replay(untilInputEnds(), options)
	}
	return fmt.Errorf("unknown command %q", command)
}

func describe(client Client, options Options) error {
	partitions, err := client.Describe(options)
	if err == nil {
		report("described", fields{"partitions": partitions})
	}
	return err
}

func sendInput(send func(Options, []Record) error, options Options) error {
	var records []Record
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var record Record
		if err := input.Decode(&record); err != nil {
			return err
		}
		records = append(records, record)
	}
	return send(options, records)
}

func untilInputEnds() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the input too.
	}()
	return ctx
}
