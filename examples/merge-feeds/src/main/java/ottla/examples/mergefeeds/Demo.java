package ottla.examples.mergefeeds;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Properties;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Plays two sources that each have an outage, and prints what they send and what is merged. */
public final class Demo {
  private static final int EVENTS = 20;

  /** Makes this run's ids differ from those of an earlier one. */
  private static final String RUN = UUID.randomUUID() + "/";

  private Demo() {}

  public static void main(String[] args) throws Exception {
    var settings = MergeFeeds.settings();
    switch (System.getProperty("merge", "streams")) {
      case "streams" -> {
        try (var merger = new MergeFeeds(settings)) {
          merger.start();
          play(settings, MergeFeeds.FEED_A, MergeFeeds.FEED_B, MergeFeeds.MERGED);
        }
      }
      case "broker" -> {
        InBroker.createMissingTopic(settings);
        play(settings, InBroker.EVENTS, InBroker.EVENTS, InBroker.EVENTS);
      }
      default -> throw new IllegalArgumentException("Use -Dmerge=streams or -Dmerge=broker");
    }
  }

  private static void play(Properties settings, String topicA, String topicB, String merged)
      throws Exception {
    print("feed-a", send(settings, topicA, allExcept(4, 8)));
    print("feed-b", send(settings, topicB, allExcept(12, 17)));
    print("merged", read(settings, merged));
  }

  private static List<Integer> allExcept(int first, int last) {
    return IntStream.rangeClosed(1, EVENTS).filter(n -> n < first || n > last).boxed().toList();
  }

  private static List<Integer> send(Properties settings, String feed, List<Integer> events)
      throws Exception {
    var text = new StringSerializer();
    try (var producer = new KafkaProducer<>(settings, text, text)) {
      for (var event : events) {
        producer.send(new ProducerRecord<>(feed, RUN + event, event.toString())).get();
      }
    }
    return events;
  }

  private static List<Integer> read(Properties shared, String topic) {
    var settings = new Properties();
    settings.putAll(shared);
    settings.put("isolation.level", "read_committed");
    settings.put("auto.offset.reset", "earliest");
    var events = new ArrayList<Integer>();
    var text = new StringDeserializer();
    try (var consumer = new KafkaConsumer<>(settings, text, text)) {
      consumer.assign(
          consumer.partitionsFor(topic).stream()
              .map(each -> new TopicPartition(each.topic(), each.partition()))
              .toList());
      while (events.size() < EVENTS) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          if (record.key().startsWith(RUN)) {
            events.add(Integer.valueOf(record.value()));
          }
        }
      }
    }
    events.sort(Comparator.naturalOrder());
    return events;
  }

  private static void print(String label, List<Integer> events) {
    System.out.println(label + ": " + events);
  }
}
