package ottla.examples.mergefeeds;

import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.WindowStore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes on the first copy of each event, and drops the others. A record's key is its id. */
final class FirstCopy implements FixedKeyProcessor<String, byte[], byte[]> {
  static final String STORE = "seen";

  /** How far one source may fall behind the other, by the events' own times. */
  private static final Duration MEMORY = Duration.ofHours(1);

  private static final byte[] NOTHING = {};
  private static final Logger LOG = LoggerFactory.getLogger(FirstCopy.class);

  private FixedKeyProcessorContext<String, byte[]> context;
  private WindowStore<String, byte[]> seen;

  /** A window store, since that forgets old entries by itself. */
  static StoreBuilder<WindowStore<String, byte[]>> store() {
    var onDisk = Stores.persistentWindowStore(STORE, MEMORY, MEMORY, false);
    return Stores.windowStoreBuilder(onDisk, Serdes.String(), Serdes.ByteArray());
  }

  @Override
  public void init(FixedKeyProcessorContext<String, byte[]> context) {
    this.context = context;
    seen = context.getStateStore(STORE);
  }

  @Override
  public void process(FixedKeyRecord<String, byte[]> event) {
    if (event.key() == null) {
      LOG.warn("Dropping a record without a key: {}", context.recordMetadata().orElseThrow());
    } else if (!wasSeen(event.key())) {
      // Under its own time, an event that comes late would be forgotten early.
      seen.put(event.key(), NOTHING, context.currentStreamTimeMs());
      context.forward(event);
    }
  }

  private boolean wasSeen(String id) {
    try (var sightings = seen.fetch(id, 0, Long.MAX_VALUE)) {
      return sightings.hasNext();
    }
  }
}
