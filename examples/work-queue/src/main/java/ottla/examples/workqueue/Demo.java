package ottla.examples.workqueue;

import java.lang.ProcessBuilder.Redirect;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListShareGroupOffsetsSpec;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Runs three workers on one partition, kills one that holds jobs, and shows the dead letter. */
public final class Demo {
  private static final int JOBS = 10;
  private static final int POISON = 7;

  private Demo() {}

  public static void main(String[] args) throws Exception {
    var text = new StringDeserializer();
    var workers = new ArrayList<Process>();
    try (var admin = Admin.create(Jobs.settings());
        var deadLetters = new KafkaConsumer<>(Jobs.settings(), text, text)) {
      Jobs.declare(admin);
      var partition = new TopicPartition(Jobs.DEAD_LETTERS, 0);
      deadLetters.assign(List.of(partition));
      deadLetters.seek(partition, deadLetters.endOffsets(List.of(partition)).get(partition));
      sendJobs();

      var doomed = worker(true).start();
      workers.add(doomed);
      doomed.inputReader().lines().limit(Worker.JOBS_AT_ONCE).forEach(System.out::println);
      workers.add(worker(false).redirectOutput(Redirect.INHERIT).start());
      workers.add(worker(false).redirectOutput(Redirect.INHERIT).start());
      waitForLag(admin, Worker.JOBS_AT_ONCE);
      System.out.println("killing the worker that hangs");
      doomed.destroyForcibly();
      waitForLag(admin, 0);
      printDeadLetters(deadLetters);
    } finally {
      workers.forEach(Process::destroyForcibly);
    }
  }

  private static void sendJobs() {
    var text = new StringSerializer();
    try (var producer = new KafkaProducer<>(Jobs.settings(), text, text)) {
      for (var number = 1; number <= JOBS; number++) {
        var job = number == POISON ? "poison" : "resize photo " + number;
        producer.send(new ProducerRecord<>(Jobs.TOPIC, job));
      }
    }
  }

  /** A process of its own, with the classes that Maven has given this one. */
  private static ProcessBuilder worker(boolean hangs) {
    var classes = ((URLClassLoader) Demo.class.getClassLoader()).getURLs();
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-cp",
            Arrays.stream(classes).map(url -> url.getPath()).collect(Collectors.joining(":")),
            "-Dbootstrap.servers=" + Jobs.settings().getProperty("bootstrap.servers"),
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-D" + Worker.HANGS + "=" + hangs,
            Worker.class.getName())
        .redirectError(Redirect.INHERIT);
  }

  /** The lag is the number of jobs that are neither done nor given up. */
  private static void waitForLag(Admin admin, long wanted) throws Exception {
    var asked = Map.of(Jobs.GROUP, new ListShareGroupOffsetsSpec());
    var lag = Optional.<Long>empty();
    while (lag.orElse(Long.MAX_VALUE) > wanted) {
      Thread.sleep(100);
      var offsets = admin.listShareGroupOffsets(asked).all().get().get(Jobs.GROUP);
      lag = offsets.get(new TopicPartition(Jobs.TOPIC, 0)).lag();
    }
  }

  private static void printDeadLetters(KafkaConsumer<String, String> deadLetters) {
    for (var letter : deadLetters.poll(Duration.ofMinutes(1))) {
      System.out.println("dead letter: " + letter.value());
      for (var header : letter.headers()) {
        var value = new String(header.value(), StandardCharsets.UTF_8);
        System.out.println("  " + header.key() + "=" + value);
      }
    }
  }
}
