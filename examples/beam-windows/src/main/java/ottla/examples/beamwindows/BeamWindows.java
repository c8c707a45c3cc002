package ottla.examples.beamwindows;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.kafka.KafkaIO;
import org.apache.beam.sdk.transforms.Values;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.joda.time.Duration;

/** Reads page views from one topic, and writes each page's count for each minute to another. */
public final class BeamWindows {
  static final String BOOTSTRAP = System.getProperty("bootstrap.servers", "localhost:9092");
  static final String VIEWS = "page-views";
  static final String COUNTS = "page-counts";
  static final int PARTITIONS = 2;

  /** How far out of order a partition's views may be, and still be on time. */
  private static final Duration DISORDER = Duration.standardSeconds(5);

  private BeamWindows() {}

  public static void main(String[] args) throws Exception {
    createMissingTopics();
    run();
  }

  /** Runs the pipeline until the process ends. */
  static void run() {
    var pipeline = Pipeline.create();
    pipeline
        .apply(readViews().withoutMetadata())
        .apply(Values.create())
        .apply(new CountByMinute())
        .apply(writeCounts());
    pipeline.run().waitUntilFinish();
  }

  private static KafkaIO.Read<byte[], String> readViews() {
    return KafkaIO.<byte[], String>read()
        .withBootstrapServers(BOOTSTRAP)
        .withTopic(VIEWS)
        .withKeyDeserializer(ByteArrayDeserializer.class)
        .withValueDeserializer(StringDeserializer.class)
        // Beam assigns partitions itself and never joins the group, which only holds its offsets.
        .withConsumerConfigUpdates(
            Map.of("group.id", "beam-windows", "auto.offset.reset", "earliest"))
        .commitOffsetsInFinalize()
        .withReadCommitted()
        .withCreateTime(DISORDER);
  }

  private static KafkaIO.Write<String, String> writeCounts() {
    return KafkaIO.<String, String>write()
        .withBootstrapServers(BOOTSTRAP)
        .withTopic(COUNTS)
        .withKeySerializer(StringSerializer.class)
        .withValueSerializer(StringSerializer.class);
  }

  static void createMissingTopics() throws ExecutionException, InterruptedException {
    try (var admin = Admin.create(Map.of("bootstrap.servers", BOOTSTRAP))) {
      var existing = admin.listTopics().names().get();
      var missing =
          Stream.of(VIEWS, COUNTS)
              .filter(name -> !existing.contains(name))
              .map(name -> new NewTopic(name, Optional.of(PARTITIONS), Optional.empty()));
      admin.createTopics(missing.toList()).all().get();
    }
  }
}
