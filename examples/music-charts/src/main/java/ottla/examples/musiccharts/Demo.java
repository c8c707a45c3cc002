package ottla.examples.musiccharts;

import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends some made-up songs and plays, and then runs the application. */
public final class Demo {
  private static final List<Song> SONGS =
      List.of(
          new Song("Low Tide", "The Holts", "jazz"),
          new Song("Blue Pebble", "Mira Reed", "jazz"),
          new Song("Night Ferry", "The Holts", "jazz"),
          new Song("Slow Current", "Delta Trio", "jazz"),
          new Song("Kelp Waltz", "Mira Reed", "jazz"),
          new Song("Upstream", "Delta Trio", "jazz"),
          new Song("Mudslide", "Wet Fur", "rock"),
          new Song("Broken Dam", "Rapids", "rock"));
  private static final List<String> LISTENERS = List.of("ada", "ben", "cy");

  private Demo() {}

  public static void main(String[] args) throws Exception {
    var settings = MusicCharts.settings();
    Topics.createMissing(settings);
    sendSongs(settings);
    sendPlays(settings);
    MusicCharts.start(settings);
    System.out.println("The charts are at http://localhost:" + MusicCharts.HTTP_PORT + "/charts");
  }

  private static void sendSongs(Properties settings) throws Exception {
    try (var producer =
        new KafkaProducer<>(settings, new StringSerializer(), Topics.SONG.serializer())) {
      for (int number = 1; number <= SONGS.size(); number++) {
        producer.send(new ProducerRecord<>(Topics.SONGS, id(number), SONGS.get(number - 1))).get();
      }
    }
  }

  /** Each listener plays the first song once, the second twice, and so on. */
  private static void sendPlays(Properties settings) throws Exception {
    try (var producer =
        new KafkaProducer<>(settings, new StringSerializer(), Topics.PLAY.serializer())) {
      for (var listener : LISTENERS) {
        for (int number = 1; number <= SONGS.size(); number++) {
          for (int time = 0; time < number; time++) {
            producer.send(new ProducerRecord<>(Topics.PLAYS, listener, new Play(id(number)))).get();
          }
        }
      }
    }
  }

  private static String id(int number) {
    return "song-" + number;
  }
}
