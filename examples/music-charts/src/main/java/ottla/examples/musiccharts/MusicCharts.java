package ottla.examples.musiccharts;

import static org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse.REPLACE_THREAD;

import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.LogAndContinueExceptionHandler;

/** Keeps the top five songs of each genre, and serves them over HTTP. */
public final class MusicCharts {
  static final int HTTP_PORT = Integer.getInteger("http.port", 7070);

  private MusicCharts() {}

  public static void main(String[] args) throws Exception {
    var settings = settings();
    Topics.createMissing(settings);
    start(settings);
  }

  /** A system property overrides any of these, or adds another of Kafka's settings. */
  static Properties settings() {
    var settings = new Properties();
    settings.put("bootstrap.servers", "localhost:9092");
    settings.put("application.id", "music-charts" + Topics.SUFFIX);
    settings.put("processing.guarantee", "exactly_once_v2");
    // The broker keeps bad Avro out. A failure to read it is the registry's, and is tried again.
    if (!Topics.IS_AVRO) {
      settings.put("deserialization.exception.handler", LogAndContinueExceptionHandler.class);
    }
    // After a crash, the new process takes its place without waiting for the old one's session.
    settings.put("group.instance.id", "music-charts");
    settings.putAll(System.getProperties());
    return settings;
  }

  static void start(Properties settings) throws Exception {
    var streams = new KafkaStreams(ChartsTopology.build(), settings);
    var server = new QueryServer(streams, HTTP_PORT);
    streams.setUncaughtExceptionHandler(failure -> REPLACE_THREAD);
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
    server.start();
  }
}
