package ottla.examples.mergefeeds;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;

/** The same merge with no application: both sources write to one topic, and Ottla drops copies. */
final class InBroker {
  static final String EVENTS = "merged-events";

  private static final int PARTITIONS = 3;

  private InBroker() {}

  static void createMissingTopic(Properties settings)
      throws ExecutionException, InterruptedException {
    var topic =
        new NewTopic(EVENTS, Optional.of(PARTITIONS), Optional.empty())
            .configs(Map.of("ottla.dedup.id", "key"));
    try (var admin = Admin.create(settings)) {
      if (!admin.listTopics().names().get().contains(EVENTS)) {
        admin.createTopics(List.of(topic)).all().get();
      }
    }
  }
}
