package ottla.examples.workqueue;

import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicExistsException;

/** The queue: a topic, a share group, and a topic for the jobs that cannot be done. */
final class Jobs {
  static final String TOPIC = "jobs";
  static final String GROUP = "workers";
  static final String DEAD_LETTERS = "dlq.jobs";

  private static final Map<String, String> GROUP_SETTINGS =
      Map.of(
          "share.auto.offset.reset", "earliest",
          "share.delivery.count.limit", "3",
          "errors.deadletterqueue.topic.name", DEAD_LETTERS,
          "errors.deadletterqueue.copy.record.enable", "true");

  private Jobs() {}

  static Properties settings() {
    var settings = new Properties();
    settings.put("bootstrap.servers", "localhost:9092");
    settings.putAll(System.getProperties());
    return settings;
  }

  /** Does no harm if it was done before. */
  static void declare(Admin admin) throws ExecutionException, InterruptedException {
    create(admin, TOPIC, Map.of());
    create(admin, DEAD_LETTERS, Map.of("errors.deadletterqueue.group.enable", "true"));
    var changes =
        GROUP_SETTINGS.entrySet().stream()
            .map(each -> new ConfigEntry(each.getKey(), each.getValue()))
            .map(entry -> new AlterConfigOp(entry, AlterConfigOp.OpType.SET))
            .toList();
    var group = new ConfigResource(ConfigResource.Type.GROUP, GROUP);
    admin.incrementalAlterConfigs(Map.of(group, changes)).all().get();
  }

  private static void create(Admin admin, String name, Map<String, String> settings)
      throws ExecutionException, InterruptedException {
    try {
      admin.createTopics(List.of(new NewTopic(name, 1, (short) -1).configs(settings))).all().get();
    } catch (ExecutionException failure) {
      if (!(failure.getCause() instanceof TopicExistsException)) {
        throw failure;
      }
    }
  }
}
