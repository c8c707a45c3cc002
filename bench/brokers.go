// The two brokers: how each is built or installed, formatted and started.

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	ottla = "Ottla"
	kafka = "Kafka"

	kafkaLibs = ".cache/kafka/libs"
	// kafkaHeap and kafkaTuning are the flags of kafka-server-start.sh. Its JMX agent is left out, which can
	// only help Kafka, because the agent listens on every interface.
	kafkaHeap   = "-Xmx1G -Xms1G"
	kafkaTuning = "-server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 " +
		"-XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 -Djava.awt.headless=true"
)

type broker struct {
	name        string
	description string
	// storageTool takes the arguments of kafka-storage.sh.
	storageTool []string
	// server is the command that takes a properties file. It may leave files of its own in scratch.
	server func(scratch string) []string
}

func selectBrokers(which string) ([]string, error) {
	switch which {
	case "ottla":
		return []string{ottla}, nil
	case "kafka":
		return []string{kafka}, nil
	case "both":
		return []string{kafka, ottla}, nil
	}
	return nil, fmt.Errorf("--broker takes ottla, kafka or both, not %q", which)
}

func prepareBrokers(ctx context.Context, names []string) ([]broker, error) {
	prepare := map[string]func(context.Context) (broker, error){ottla: prepareOttla, kafka: prepareKafka}
	var brokers []broker
	for _, name := range names {
		b, err := prepare[name](ctx)
		if err != nil {
			return nil, fmt.Errorf("preparing %s: %w", name, err)
		}
		brokers = append(brokers, b)
	}
	return brokers, nil
}

func prepareOttla(ctx context.Context) (broker, error) {
	binary := os.Getenv("OTTLA_BIN")
	if binary == "" {
		if err := runAloud(ctx, "cargo", "build", "--release", "--locked", "--package", "ottla"); err != nil {
			return broker{}, err
		}
		binary = filepath.Join(cmp.Or(os.Getenv("CARGO_TARGET_DIR"), "target"), "release", "ottla")
	}
	version, err := firstLineOf(ctx, binary, "--version")
	if err != nil {
		return broker{}, fmt.Errorf("%w; OTTLA_BIN must name an ottla binary, or be unset", err)
	}
	return broker{
		name:        ottla,
		description: version,
		storageTool: []string{binary, "storage"},
		server:      func(string) []string { return []string{binary, "start"} },
	}, nil
}

func prepareKafka(ctx context.Context) (broker, error) {
	if err := runAloud(ctx, "scripts/install-kafka"); err != nil {
		return broker{}, err
	}
	version, err := kafkaVersion()
	if err != nil {
		return broker{}, err
	}
	runtime, err := firstLineOf(ctx, "java", "--version")
	if err != nil {
		return broker{}, err
	}
	flags := cmp.Or(os.Getenv("KAFKA_HEAP_OPTS"), kafkaHeap) + " " + kafkaTuning
	java := []string{"java", "-cp", kafkaLibs + "/*"}
	return broker{
		name:        kafka,
		description: fmt.Sprintf("%s on %s, with `%s`", version, runtime, flags),
		storageTool: slices.Concat(java, []string{"-Xmx256M", "-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool"}),
		server: func(scratch string) []string {
			return slices.Concat(java, strings.Fields(flags), []string{
				"-Xlog:gc*:file=" + filepath.Join(scratch, "gc.log") + ":time,tags",
				// The codecs unpack their native libraries there, and a killed JVM leaves them behind.
				"-Djava.io.tmpdir=" + scratch,
				"kafka.Kafka",
			})
		},
	}, nil
}

func kafkaVersion() (string, error) {
	prefix := filepath.Join(kafkaLibs, "kafka-clients-")
	jars, err := filepath.Glob(prefix + "*.jar")
	if err != nil || len(jars) == 0 {
		return "", errors.New(kafkaLibs + " has no kafka-clients jar; remove the folder and run again")
	}
	return strings.TrimSuffix(strings.TrimPrefix(jars[0], prefix), ".jar"), nil
}
