// Records that have a schema: the same orders in Avro, Protobuf and JSON.

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
)

// orderCount is many batches, so that a codec never meets the same order twice in one.
const orderCount = 20_000

type order struct {
	user                  int64
	session, region, page string
	lines                 [3]struct{ item, cents int64 }
}

type orderFormat struct {
	// name is the registry's.
	name   string
	schema string
	encode func(out []byte, o order) []byte
}

// values are the same orders in every run, each after the prefix.
func (f orderFormat) values(prefix []byte) [][]byte {
	random := rand.New(rand.NewPCG(3, 4))
	regions := []string{"eu-west", "eu-north", "us-east", "us-west", "ap-south"}
	values := make([][]byte, orderCount)
	for i := range values {
		o := order{
			user:    random.Int64N(1_000_000),
			session: fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()),
			region:  regions[random.IntN(len(regions))],
			page:    fmt.Sprintf("https://shop.example/catalogue/%d/checkout?campaign=%d", random.IntN(50_000), random.IntN(100)),
		}
		for line := range o.lines {
			o.lines[line].item, o.lines[line].cents = random.Int64N(50_000), random.Int64N(20_000)
		}
		values[i] = f.encode(slices.Clone(prefix), o)
	}
	return values
}

var avroOrders = orderFormat{
	name: "AVRO",
	schema: `{"type": "record", "name": "Order", "fields": [
		{"name": "user", "type": "long"}, {"name": "session", "type": "string"},
		{"name": "region", "type": "string"}, {"name": "page", "type": "string"},
		{"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "Line", "fields": [
			{"name": "item", "type": "long"}, {"name": "cents", "type": "long"}]}}}]}`,
	encode: func(out []byte, o order) []byte {
		out = binary.AppendVarint(out, o.user)
		for _, text := range []string{o.session, o.region, o.page} {
			out = append(binary.AppendVarint(out, int64(len(text))), text...)
		}
		out = binary.AppendVarint(out, int64(len(o.lines)))
		for _, line := range o.lines {
			out = binary.AppendVarint(binary.AppendVarint(out, line.item), line.cents)
		}
		return append(out, 0)
	},
}

var protobufOrders = orderFormat{
	name: "PROTOBUF",
	schema: `syntax = "proto3";
		message Order { int64 user = 1; string session = 2; string region = 3; string page = 4; repeated Line lines = 5; }
		message Line { int64 item = 1; int64 cents = 2; }`,
	encode: func(out []byte, o order) []byte {
		const firstMessage = 0
		out = appendNumberField(append(out, firstMessage), 1, o.user)
		for i, text := range []string{o.session, o.region, o.page} {
			out = appendBytesField(out, byte(2+i), []byte(text))
		}
		for _, line := range o.lines {
			out = appendBytesField(out, 5, appendNumberField(appendNumberField(nil, 1, line.item), 2, line.cents))
		}
		return out
	},
}

func appendNumberField(out []byte, field byte, value int64) []byte {
	return binary.AppendUvarint(append(out, field<<3), uint64(value))
}

func appendBytesField(out []byte, field byte, value []byte) []byte {
	return append(binary.AppendUvarint(append(out, field<<3|2), uint64(len(value))), value...)
}

var jsonOrders = orderFormat{
	name: "JSON",
	schema: `{"type": "object", "required": ["user", "session", "lines"], "properties": {
		"user": {"type": "integer"}, "session": {"type": "string"}, "region": {"type": "string"}, "page": {"type": "string"},
		"lines": {"type": "array", "items": {"type": "object", "required": ["item", "cents"], "properties": {
			"item": {"type": "integer"}, "cents": {"type": "integer", "minimum": 0}}}}}}`,
	encode: func(out []byte, o order) []byte {
		out = fmt.Appendf(out, `{"user":%d,"session":%q,"region":%q,"page":%q,"lines":[`, o.user, o.session, o.region, o.page)
		for _, line := range o.lines {
			out = fmt.Appendf(out, `{"item":%d,"cents":%d},`, line.item, line.cents)
		}
		return append(out[:len(out)-1], "]}"...)
	},
}
