package ottla.examples.musiccharts;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.SerializationException;

/** The two calls of the Schema Registry's REST API that a serde needs. */
final class Registry {
  private final HttpClient http = HttpClient.newHttpClient();
  private final URI url;

  Registry(String url) {
    this.url = URI.create(url);
  }

  /** Returns the schema's id, also if the subject has it already. */
  int register(String subject, Schema schema) {
    var body = Json.write(Map.of("schema", schema.toString()));
    var request =
        request("/subjects/" + subject + "/versions")
            .header("Content-Type", "application/vnd.schemaregistry.v1+json")
            .POST(HttpRequest.BodyPublishers.ofByteArray(body));
    return send(request.build()).get("id").asInt();
  }

  Schema schema(int id) {
    var answer = send(request("/schemas/ids/" + id).build());
    return new Schema.Parser().parse(answer.get("schema").asText());
  }

  private HttpRequest.Builder request(String path) {
    return HttpRequest.newBuilder(url.resolve(path)).timeout(Duration.ofSeconds(30));
  }

  private JsonNode send(HttpRequest request) {
    try {
      var response = http.send(request, BodyHandlers.ofByteArray());
      var answer = Json.read(response.body(), JsonNode.class);
      if (response.statusCode() != 200) {
        throw new SerializationException(request + ": " + answer.path("message").asText());
      }
      return answer;
    } catch (IOException cause) {
      throw new SerializationException("No Schema Registry answers at " + url, cause);
    } catch (InterruptedException cause) {
      throw new InterruptException(cause);
    }
  }
}
