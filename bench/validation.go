// The cost of checking every record against its schema, in each format.

package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	validateAvro     = validating("validate-avro", "Avro", avroOrders, smallBatches)
	validateZstd     = validating("validate-zstd", "Avro with zstd", avroOrders, zstdBatches)
	validateProtobuf = validating("validate-protobuf", "Protobuf", protobufOrders, smallBatches)
	validateJSON     = validating("validate-json", "JSON", jsonOrders, smallBatches)
)

func validating(name, title string, format orderFormat, shape load) workload {
	return workload{
		name:      name,
		title:     "Full validation of " + title + ", 16 KB batches",
		ottlaOnly: true,
		cluster:   oneNode.deleting().withRegistry(),
		rows:      besidePlainRows,
		method: warm(func(ctx context.Context, c *cluster, s scale) (round, error) {
			id, err := c.register(ctx, "featured-value", format)
			if err != nil {
				return nil, fmt.Errorf("registering the schema: %w", err)
			}
			values := format.values(binary.BigEndian.AppendUint32([]byte{0}, id))
			l := shape.of(values).with(map[string]string{"ottla.value.schema.validation": "full"})
			next, err := besidePlain(ctx, c, s, l, 1_000_000)
			if err != nil {
				return nil, err
			}
			return next, c.checkRefuses(ctx, "featured", values[0][:len(values[0])-1])
		}),
	}
}

func (c *cluster) register(ctx context.Context, subject string, format orderFormat) (id uint32, err error) {
	body, err := json.Marshal(map[string]string{"schemaType": format.name, "schema": format.schema})
	if err != nil {
		return 0, err
	}
	url := fmt.Sprintf("http://%s/subjects/%s/versions", c.registryAddress, subject)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var answer struct {
		ID      uint32
		Message string
	}
	if err = json.NewDecoder(response.Body).Decode(&answer); err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(answer.Message)
	}
	return answer.ID, err
}

// checkRefuses shows that the validation under measurement is on.
func (c *cluster) checkRefuses(ctx context.Context, topic string, value []byte) error {
	client, err := c.connect(kgo.ManualFlushing())
	if err != nil {
		return err
	}
	var answers acknowledgements
	client.Produce(ctx, &kgo.Record{Topic: topic, Value: value}, answers.note)
	if err := answers.await(ctx, client); !errors.Is(err, kerr.InvalidRecord) {
		return fmt.Errorf("a record that is cut short was not refused as invalid: %v", err)
	}
	return nil
}
