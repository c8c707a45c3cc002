package ottla.examples.musiccharts;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.avro.generic.GenericRecord;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.serialization.Serde;

/** The topics that the application reads, and their formats. */
final class Topics {
  private static final String REGISTRY_URL = System.getProperty("schema.registry.url");

  static final boolean IS_AVRO = REGISTRY_URL != null;

  /** Avro has topics and state of its own, so that one broker can serve both formats. */
  static final String SUFFIX = IS_AVRO ? "-avro" : "";

  static final String SONGS = "songs" + SUFFIX;
  static final String PLAYS = "plays" + SUFFIX;
  static final Serde<Song> SONG = IS_AVRO ? avroSong() : Json.serde(Song.class);
  static final Serde<Play> PLAY = IS_AVRO ? avroPlay() : Json.serde(Play.class);

  private static final int PARTITIONS = 3;

  private Topics() {}

  static void createMissing(Properties settings) throws ExecutionException, InterruptedException {
    var topics = List.of(topic(SONGS, "compact"), topic(PLAYS, "delete"));
    try (var admin = Admin.create(settings)) {
      var existing = admin.listTopics().names().get();
      var missing = topics.stream().filter(topic -> !existing.contains(topic.name())).toList();
      admin.createTopics(missing).all().get();
    }
  }

  private static NewTopic topic(String name, String cleanupPolicy) {
    var configs = new HashMap<>(Map.of("cleanup.policy", cleanupPolicy));
    if (IS_AVRO) {
      configs.put("ottla.value.schema.validation", "full");
    }
    return new NewTopic(name, Optional.of(PARTITIONS), Optional.empty()).configs(configs);
  }

  private static Serde<Song> avroSong() {
    return new Avro(new Registry(REGISTRY_URL), "/song.avsc")
        .serde(
            song -> Map.of("title", song.title(), "artist", song.artist(), "genre", song.genre()),
            it -> new Song(text(it, "title"), text(it, "artist"), text(it, "genre")));
  }

  private static Serde<Play> avroPlay() {
    return new Avro(new Registry(REGISTRY_URL), "/play.avsc")
        .serde(play -> Map.of("songId", play.songId()), it -> new Play(text(it, "songId")));
  }

  private static String text(GenericRecord record, String field) {
    return record.get(field).toString();
  }
}
