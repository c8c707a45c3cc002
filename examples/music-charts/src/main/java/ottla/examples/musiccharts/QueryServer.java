package ottla.examples.musiccharts;

import static org.apache.kafka.streams.StoreQueryParameters.fromNameAndType;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;

/** Answers HTTP requests from the state stores, by interactive queries. */
final class QueryServer {
  private final KafkaStreams streams;
  private final HttpServer server;

  QueryServer(KafkaStreams streams, int port) throws IOException {
    this.streams = streams;
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    route("/charts", rest -> allCharts());
    route("/charts/", this::chart);
    route("/listeners/", this::listener);
  }

  void start() {
    server.start();
  }

  private Map<String, List<Chart.Entry>> allCharts() {
    var byGenre = new TreeMap<String, List<Chart.Entry>>();
    try (var all = charts().all()) {
      all.forEachRemaining(chart -> byGenre.put(chart.key, chart.value.entries()));
    }
    return byGenre;
  }

  private List<Chart.Entry> chart(String genre) {
    var chart = charts().get(genre);
    return chart == null ? List.of() : chart.entries();
  }

  private Map<String, Long> listener(String name) {
    var plays = streams.store(fromNameAndType(ChartsTopology.LISTENERS, new Estimates.StoreType()));
    return Map.of("plays", plays.estimate(name));
  }

  private ReadOnlyKeyValueStore<String, Chart> charts() {
    return streams.store(
        fromNameAndType(ChartsTopology.CHARTS, QueryableStoreTypes.keyValueStore()));
  }

  /** The query is given the rest of the path. */
  private void route(String prefix, Function<String, Object> query) {
    server.createContext(
        prefix,
        exchange -> {
          var rest = exchange.getRequestURI().getPath().substring(prefix.length());
          try {
            reply(exchange, 200, query.apply(rest));
          } catch (InvalidStateStoreException notReady) {
            reply(exchange, 503, Map.of("error", "The stores are being restored. Ask again."));
          }
        });
  }

  private static void reply(HttpExchange exchange, int status, Object answer) throws IOException {
    var body = Json.write(answer);
    try (exchange) {
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(status, body.length);
      exchange.getResponseBody().write(body);
    }
  }
}
