package ottla.examples.workqueue;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Takes jobs until it is killed, and prints a line for each. Start as many as you like. */
public final class Worker {
  /** What RabbitMQ calls the prefetch count. */
  static final int JOBS_AT_ONCE = 3;

  /** With this property, it takes its first jobs and never answers. */
  static final String HANGS = "hangs";

  private Worker() {}

  public static void main(String[] args) {
    var settings = Jobs.settings();
    settings.put("group.id", Jobs.GROUP);
    settings.put("share.acknowledgement.mode", "explicit");
    settings.put("share.acquire.mode", "record_limit");
    settings.put("max.poll.records", JOBS_AT_ONCE);
    var text = new StringDeserializer();
    try (var consumer = new KafkaShareConsumer<>(settings, text, text)) {
      consumer.subscribe(List.of(Jobs.TOPIC));
      while (true) {
        var jobs = consumer.poll(Duration.ofSeconds(1));
        if (Boolean.getBoolean(HANGS) && !jobs.isEmpty()) {
          hang(jobs);
        }
        jobs.forEach(job -> consumer.acknowledge(job, attempt(job)));
        consumer.commitSync();
      }
    }
  }

  /** A job that can never succeed could be rejected at once. This worker cannot tell. */
  private static AcknowledgeType attempt(ConsumerRecord<String, String> job) {
    if (!job.value().startsWith("resize ")) {
      print("failed", job);
      return AcknowledgeType.RELEASE;
    }
    print("done", job);
    return AcknowledgeType.ACCEPT;
  }

  private static void hang(Iterable<ConsumerRecord<String, String>> jobs) {
    jobs.forEach(job -> print("holding", job));
    while (true) {
      LockSupport.park();
    }
  }

  private static void print(String outcome, ConsumerRecord<String, String> job) {
    var delivery = job.deliveryCount().orElseThrow();
    System.out.printf("%s: %s (delivery %d)%n", outcome, job.value(), delivery);
  }
}
