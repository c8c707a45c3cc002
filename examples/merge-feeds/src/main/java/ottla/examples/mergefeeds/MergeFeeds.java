package ottla.examples.mergefeeds;

import static org.apache.kafka.streams.CloseOptions.GroupMembershipOperation.LEAVE_GROUP;

import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

/** Merges two feeds of the same events into a topic that has each event once. */
public final class MergeFeeds implements AutoCloseable {
  static final String FEED_A = "feed-a";
  static final String FEED_B = "feed-b";
  static final String MERGED = "merged";

  /** The same for both feeds, so that an event's copies meet in one task. */
  private static final int PARTITIONS = 3;

  private final KafkaStreams streams;

  MergeFeeds(Properties settings) throws ExecutionException, InterruptedException {
    createMissingTopics(settings);
    streams = new KafkaStreams(topology(), settings);
  }

  public static void main(String[] args) throws Exception {
    var merger = new MergeFeeds(settings());
    Runtime.getRuntime().addShutdownHook(new Thread(merger::close));
    merger.start();
  }

  /** A system property overrides any of these, or adds another of Kafka's settings. */
  static Properties settings() {
    var settings = new Properties();
    settings.put("bootstrap.servers", "localhost:9092");
    settings.put("application.id", "merge-feeds");
    // One transaction remembers an event and passes it on, so a crash cannot come between the two.
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.putAll(System.getProperties());
    return settings;
  }

  void start() {
    streams.start();
  }

  @Override
  public void close() {
    streams.close(CloseOptions.groupMembershipOperation(LEAVE_GROUP));
  }

  private static Topology topology() {
    var builder = new StreamsBuilder();
    builder
        .addStateStore(FirstCopy.store())
        .stream(List.of(FEED_A, FEED_B), Consumed.with(Serdes.String(), Serdes.ByteArray()))
        .processValues(FirstCopy::new, FirstCopy.STORE)
        .to(MERGED, Produced.with(Serdes.String(), Serdes.ByteArray()));
    return builder.build();
  }

  private static void createMissingTopics(Properties settings)
      throws ExecutionException, InterruptedException {
    try (var admin = Admin.create(settings)) {
      var existing = admin.listTopics().names().get();
      var missing =
          Stream.of(FEED_A, FEED_B, MERGED)
              .filter(name -> !existing.contains(name))
              .map(name -> new NewTopic(name, Optional.of(PARTITIONS), Optional.empty()));
      admin.createTopics(missing.toList()).all().get();
    }
  }
}
