// Drives franz-go's registry client. See ../../README.md.
package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

type options struct {
	URLs    []string
	Topic   string
	Item    string
	Records map[string]string
}

type order struct {
	Item string `json:"item"`
}

var (
	ctx     = context.Background()
	asJSON  = []sr.EncodingOpt{sr.EncodeFn(json.Marshal), sr.DecodeFn(json.Unmarshal)}
	schemas = map[string]sr.Schema{
		"avro":     avro(""),
		"json":     {Type: sr.TypeJSON, Schema: `{"type":"object","properties":{"item":{"type":"string"}}}`},
		"protobuf": {Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message Order { string item = 1; }`},
	}
)

func main() {
	var o options
	check(json.Unmarshal([]byte(os.Args[2]), &o))
	commands := map[string]func(*sr.Client, options) any{"write": write, "read": read, "evolve": evolve}
	result := commands[os.Args[1]](must(sr.NewClient(sr.URLs(o.URLs...))), o)
	check(json.NewEncoder(os.Stdout).Encode(result))
}

// The package frames payloads, and leaves their encoding to others. Only JSON needs no further library.
func write(client *sr.Client, o options) any {
	var serde sr.Serde
	for format, schema := range schemas {
		created := must(client.CreateSchema(ctx, subject(o, format), schema))
		expect(created.Type == schema.Type && created.Version == 1, "created %+v", created)
		if format == "json" {
			serde.Register(created.ID, order{}, asJSON...)
		}
	}
	return map[string]string{"json": hex.EncodeToString(must(serde.Encode(order{o.Item})))}
}

func read(client *sr.Client, o options) any {
	var serde sr.Serde
	for format, record := range o.Records {
		id, _, err := serde.DecodeID(must(hex.DecodeString(record)))
		check(err)
		schema := must(client.SchemaByID(ctx, id))
		expect(schema.Type == schemas[format].Type, "id %d is %v, not %s", id, schema.Type, format)
		found := must(client.LookupSchema(ctx, subject(o, format), schema))
		expect(found.ID == id, "the schema of id %d was found as %d", id, found.ID)
		if format == "json" {
			serde.Register(id, order{}, asJSON...)
		}
	}
	var decoded order
	check(serde.Decode(must(hex.DecodeString(o.Records["json"])), &decoded))
	return map[string]string{"json": decoded.Item}
}

func evolve(client *sr.Client, o options) any {
	name, required := subject(o, "avro"), avro(`,{"name":"count","type":"int"}`)
	verdict := must(client.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), name, -1, required))
	expect(!verdict.Is && strings.Contains(fmt.Sprint(verdict.Messages), "count"), "verdict %+v", verdict)
	_, err := client.CreateSchema(ctx, name, required)
	expectCode(err, 409)

	check(client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatForward}, name)[0].Err)
	expect(client.Compatibility(ctx, name)[0].Level == sr.CompatForward, "the level was not set")
	second := must(client.CreateSchema(ctx, name, required))
	expect(must(client.SchemaByGUID(ctx, second.GUID)).Schema.Schema == second.Schema.Schema, "another GUID")
	expect(must(client.SchemaTextByID(ctx, second.ID)) == second.Schema.Schema, "another text")
	expect(len(must(client.Schemas(ctx, name))) == 2, "not two versions")
	expect(slices.Contains(must(client.Subjects(ctx)), name), "%s is not listed", name)
	check(client.ResetCompatibility(ctx, name)[0].Err)

	check(client.SetMode(ctx, sr.ModeReadOnly, name)[0].Err)
	expectCode(client.DeleteSchema(ctx, name, 2, sr.SoftDelete), 42205)
	check(client.ResetMode(ctx, name)[0].Err)

	reference(client, o, name)
	must(client.DeleteSubject(ctx, name, sr.SoftDelete))
	return must(client.DeleteSubject(ctx, name, sr.HardDelete))
}

// reference imports a schema that references the subject, and deletes it again.
func reference(client *sr.Client, o options, held string) {
	const id = 7000
	name, references := subject(o, "imported"), []sr.SchemaReference{{Name: "Order", Subject: held, Version: 1}}
	check(client.SetMode(ctx, sr.ModeImport, name)[0].Err)
	schema := sr.Schema{Schema: `{"type":"array","items":"Order"}`, References: references}
	imported := must(client.CreateSchemaWithIDAndVersion(ctx, name, schema, id, 3))
	expect(imported.ID == id && imported.Version == 3, "imported %+v", imported)
	expect(must(client.SchemaReferences(ctx, held, 1))[0].ID == id, "the reference is not listed")
	expectCode(client.DeleteSchema(ctx, held, 1, sr.SoftDelete), 42206)
	check(client.DeleteSchema(ctx, name, 3, sr.SoftDelete))
	check(client.DeleteSchema(ctx, name, 3, sr.HardDelete))
}

func subject(o options, format string) string {
	return o.Topic + "-" + format + "-value"
}

func avro(moreFields string) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"Order","fields":[{"name":"item","type":"string"}` + moreFields + `]}`}
}

func expectCode(err error, code int) {
	var refusal *sr.ResponseError
	expect(errors.As(err, &refusal) && refusal.ErrorCode == code, "expected the code %d, got %v", code, err)
}

func expect(holds bool, format string, arguments ...any) {
	if !holds {
		log.Panicf(format, arguments...)
	}
}

func check(err error) {
	expect(err == nil, "%v", err)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
