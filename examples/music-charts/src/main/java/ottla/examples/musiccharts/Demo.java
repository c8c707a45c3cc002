package ottla.examples.musiccharts;

import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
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
    if (Topics.IS_AVRO) {
      sendPoison(settings);
    }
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

  /** A play that names the right schema, but has lost its last byte. */
  private static void sendPoison(Properties settings) throws Exception {
    var play = Topics.PLAY.serializer().serialize(Topics.PLAYS, new Play(id(1)));
    var poison = new ProducerRecord<>(Topics.PLAYS, "ada", Arrays.copyOf(play, play.length - 1));
    try (var producer =
        new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer())) {
      producer.send(poison).get();
      throw new IllegalStateException(Topics.PLAYS + " has taken a poison record");
    } catch (ExecutionException failure) {
      if (!(failure.getCause() instanceof InvalidRecordException refusal)) {
        throw failure;
      }
      System.out.println("The broker refused a poison record: " + refusal.getMessage());
    }
  }

  private static String id(int number) {
    return "song-" + number;
  }
}
