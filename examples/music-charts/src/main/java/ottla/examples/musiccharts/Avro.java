package ottla.examples.musiccharts;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** Values as Confluent's serializers write them: a zero byte, the schema's id, and then Avro. */
final class Avro {
  private static final byte MAGIC = 0;

  private final Registry registry;
  private final Schema schema;
  private final Map<String, Integer> idByTopic = new ConcurrentHashMap<>();
  private final Map<Integer, GenericDatumReader<GenericRecord>> readerById =
      new ConcurrentHashMap<>();

  Avro(Registry registry, String resource) {
    this.registry = registry;
    try (var text = Avro.class.getResourceAsStream(resource)) {
      this.schema = new Schema.Parser().parse(text);
    } catch (IOException cause) {
      throw new UncheckedIOException(cause);
    }
  }

  <T> Serde<T> serde(Function<T, Map<String, ?>> toFields, Function<GenericRecord, T> fromRecord) {
    return Serdes.serdeFrom(
        (topic, value) -> value == null ? null : write(topic, toFields.apply(value)),
        (topic, bytes) -> bytes == null ? null : fromRecord.apply(read(bytes)));
  }

  private byte[] write(String topic, Map<String, ?> fields) {
    var record = new GenericRecordBuilder(schema);
    fields.forEach(record::set);
    var bytes = new ByteArrayOutputStream();
    try (var out = new DataOutputStream(bytes)) {
      out.writeByte(MAGIC);
      out.writeInt(idByTopic.computeIfAbsent(topic, it -> registry.register(it + "-value", schema)));
      var encoder = EncoderFactory.get().directBinaryEncoder(out, null);
      new GenericDatumWriter<GenericRecord>(schema).write(record.build(), encoder);
    } catch (IOException cause) {
      throw new SerializationException(cause);
    }
    return bytes.toByteArray();
  }

  /** Reads what any compatible version of the schema has written. */
  private GenericRecord read(byte[] bytes) {
    try (var in = new DataInputStream(new ByteArrayInputStream(bytes))) {
      if (in.readByte() != MAGIC) {
        throw new SerializationException("The value does not begin with a schema's id");
      }
      var reader =
          readerById.computeIfAbsent(
              in.readInt(), id -> new GenericDatumReader<>(registry.schema(id), schema));
      return reader.read(null, DecoderFactory.get().directBinaryDecoder(in, null));
    } catch (IOException cause) {
      throw new SerializationException(cause);
    }
  }
}
