import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Drives Apache Kafka's Java client. The interface is in ../README.md. */
public final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final JsonNode options;
  private final String topic;
  private final Properties settings = new Properties();

  private Driver(JsonNode options) {
    this.options = options;
    topic = options.get("topic").asText();
    settings.put("bootstrap.servers", options.get("bootstrap").asText());
    for (var property : options.path("properties").properties()) {
      settings.put(property.getKey(), property.getValue().asText());
    }
  }

  public static void main(String[] args) throws Exception {
    var driver = new Driver(JSON.readTree(args[1]));
    switch (args[0]) {
      case "create" -> driver.create();
      case "describe" -> driver.describe();
      case "delete" -> driver.delete();
      case "produce" -> driver.produce();
      case "transact" -> driver.transact();
      case "consume" -> driver.consume();
      case "replay" -> driver.replay();
      default -> throw new IllegalArgumentException("unknown command " + args[0]);
    }
  }

  private void create() throws Exception {
    var partitions = Optional.of(options.get("partitions").asInt());
    try (var admin = Admin.create(settings)) {
      admin.createTopics(List.of(new NewTopic(topic, partitions, Optional.empty()))).all().get();
    }
  }

  private void describe() throws Exception {
    try (var admin = Admin.create(settings)) {
      var description = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic);
      System.out.println(event("described").put("partitions", description.partitions().size()));
    }
  }

  private void delete() throws Exception {
    try (var admin = Admin.create(settings)) {
      admin.deleteTopics(List.of(topic)).all().get();
    }
  }

  private void produce() throws IOException {
    settings.put("compression.type", options.get("codec").asText());
    if (options.path("singly").asBoolean()) {
      settings.put("batch.size", "1");
    }
    try (var producer = newProducer()) {
      sendInput(producer);
    }
  }

  private void transact() throws IOException {
    settings.put("transactional.id", options.get("id").asText());
    try (var producer = newProducer()) {
      producer.initTransactions();
      producer.beginTransaction();
      sendInput(producer);
      producer.flush();
      var offset = new OffsetAndMetadata(options.get("offset").asLong());
      producer.sendOffsetsToTransaction(Map.of(new TopicPartition(topic, 0), offset), group());
      if (options.get("commit").asBoolean()) {
        producer.commitTransaction();
      } else {
        producer.abortTransaction();
      }
    }
  }

  private ConsumerGroupMetadata group() {
    settings.put("group.id", options.get("group").asText());
    try (var consumer = newConsumer()) {
      return consumer.groupMetadata();
    }
  }

  private void sendInput(KafkaProducer<String, String> producer) throws IOException {
    try (var input = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String line; (line = input.readLine()) != null; ) {
        producer.send(toRecord(JSON.readTree(line)), Driver::reportAck);
      }
    }
  }

  private void consume() {
    settings.put("group.id", options.get("group").asText());
    settings.put("auto.offset.reset", "earliest");
    settings.put("auto.commit.interval.ms", "100");
    if (options.path("assigned").asBoolean()) {
      settings.put("group.protocol", "consumer");
    } else {
      settings.put("heartbeat.interval.ms", "100");
    }
    if (options.path("cooperative").asBoolean()) {
      settings.put("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
    }
    if (options.has("instance")) {
      settings.put("group.instance.id", options.get("instance").asText());
    }
    try (var consumer = newConsumer()) {
      if (options.has("pattern")) {
        var pattern = new SubscriptionPattern(options.get("pattern").asText());
        consumer.subscribe(pattern, new RebalanceReporter());
      } else {
        consumer.subscribe(List.of(topic), new RebalanceReporter());
      }
      reportRecords(consumer);
    }
  }

  private void replay() {
    var partition = new TopicPartition(topic, 0);
    settings.put("isolation.level", options.get("isolation").asText());
    try (var consumer = newConsumer()) {
      var found = consumer.offsetsForTimes(Map.of(partition, options.get("time").asLong()));
      consumer.assign(List.of(partition));
      consumer.seek(partition, found.get(partition).offset());
      reportRecords(consumer);
    }
  }

  private KafkaProducer<String, String> newProducer() {
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  private KafkaConsumer<String, String> newConsumer() {
    settings.put("fetch.max.wait.ms", "100");
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  private ProducerRecord<String, String> toRecord(JsonNode line) {
    var record =
        new ProducerRecord<>(
            topic,
            line.get("partition").asInt(),
            line.get("timestamp").asLong(),
            line.get("key").textValue(),
            line.get("value").textValue());
    for (JsonNode header : line.get("headers")) {
      String value = header.get(1).textValue();
      record.headers().add(header.get(0).asText(), value == null ? null : value.getBytes(UTF_8));
    }
    return record;
  }

  private static void reportAck(RecordMetadata ack, Exception failure) {
    if (failure instanceof InvalidRecordException) {
      System.out.println(event("invalid").put("reason", failure.getMessage()));
      return;
    }
    if (failure != null) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.out.println(
        event("acked").put("partition", ack.partition()).put("offset", ack.offset()));
  }

  /** Polls until standard input ends. */
  private static void reportRecords(KafkaConsumer<String, String> consumer) {
    var input = new FutureTask<>(() -> System.in.transferTo(OutputStream.nullOutputStream()));
    var reader = new Thread(input);
    reader.setDaemon(true);
    reader.start();
    while (!input.isDone()) {
      consumer.poll(Duration.ofMillis(50)).forEach(Driver::reportRecord);
    }
  }

  private static void reportRecord(ConsumerRecord<String, String> record) {
    ObjectNode event =
        event("record")
            .put("offset", record.offset())
            .put("partition", record.partition())
            .put("timestamp", record.timestamp())
            .put("key", record.key())
            .put("value", record.value());
    ArrayNode headers = event.putArray("headers");
    for (Header header : record.headers()) {
      byte[] value = header.value();
      headers.addArray().add(header.key()).add(value == null ? null : new String(value, UTF_8));
    }
    System.out.println(event);
  }

  private static ObjectNode event(String name) {
    return JSON.createObjectNode().put("event", name);
  }

  private static final class RebalanceReporter implements ConsumerRebalanceListener {
    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      report("assigned", partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      report("revoked", partitions);
    }

    private static void report(String name, Collection<TopicPartition> partitions) {
      ObjectNode event = event(name);
      ArrayNode numbers = event.putArray("partitions");
      partitions.forEach(partition -> numbers.add(partition.partition()));
      System.out.println(event);
    }
  }
}
