package ottla.examples.beamwindows;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends made-up views for three past minutes, runs the pipeline, and prints what it writes. */
public final class Demo {
  private static final List<String> PAGES = List.of("/home", "/docs", "/home");
  private static final Map<String, Object> SETTINGS =
      Map.of("bootstrap.servers", BeamWindows.BOOTSTRAP, "auto.offset.reset", "earliest");

  private Demo() {}

  public static void main(String[] args) throws Exception {
    BeamWindows.createMissingTopics();
    sendViews();
    var printer = new Thread(Demo::printCounts);
    printer.setDaemon(true);
    printer.start();
    BeamWindows.run();
  }

  /** Every partition gets views, since one that has had none holds the watermark back. */
  private static void sendViews() throws Exception {
    var text = new StringSerializer();
    var now = Instant.now();
    try (var producer = new KafkaProducer<>(SETTINGS, text, text)) {
      for (int minutesAgo = 4; minutesAgo > 1; minutesAgo--) {
        long time = now.minus(Duration.ofMinutes(minutesAgo)).toEpochMilli();
        for (int partition = 0; partition < BeamWindows.PARTITIONS; partition++) {
          for (var page : PAGES) {
            var view = new ProducerRecord<>(BeamWindows.VIEWS, partition, time, "demo", page);
            producer.send(view).get();
          }
        }
      }
    }
  }

  private static void printCounts() {
    var text = new StringDeserializer();
    try (var consumer = new KafkaConsumer<>(SETTINGS, text, text)) {
      consumer.assign(
          IntStream.range(0, BeamWindows.PARTITIONS)
              .mapToObj(partition -> new TopicPartition(BeamWindows.COUNTS, partition))
              .toList());
      while (true) {
        for (var count : consumer.poll(Duration.ofSeconds(1))) {
          System.out.println(count.key() + " " + count.value());
        }
      }
    }
  }
}
