package ottla.examples.musiccharts;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.serialization.Serde;

/** The topics that the application reads, and their formats. */
final class Topics {
  static final String SONGS = "songs";
  static final String PLAYS = "plays";
  static final Serde<Song> SONG = Json.serde(Song.class);
  static final Serde<Play> PLAY = Json.serde(Play.class);

  private static final int PARTITIONS = 3;

  private Topics() {}

  static void createMissing(Properties settings) throws ExecutionException, InterruptedException {
    var topics = List.of(topic(SONGS).configs(Map.of("cleanup.policy", "compact")), topic(PLAYS));
    try (var admin = Admin.create(settings)) {
      var existing = admin.listTopics().names().get();
      var missing = topics.stream().filter(topic -> !existing.contains(topic.name())).toList();
      admin.createTopics(missing).all().get();
    }
  }

  private static NewTopic topic(String name) {
    return new NewTopic(name, Optional.of(PARTITIONS), Optional.empty());
  }
}
