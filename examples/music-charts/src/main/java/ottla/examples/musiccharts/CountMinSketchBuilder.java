package ottla.examples.musiccharts;

import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/** Makes a sketch for each partition, with its cells in memory and in a changelog. */
final class CountMinSketchBuilder implements StoreBuilder<CountMinSketch> {
  private final StoreBuilder<KeyValueStore<Integer, Long>> cells;

  CountMinSketchBuilder(String name) {
    var inMemory = Stores.inMemoryKeyValueStore(name);
    cells = Stores.keyValueStoreBuilder(inMemory, Serdes.Integer(), Serdes.Long());
  }

  @Override
  public CountMinSketch build() {
    return new CountMinSketch(cells.build());
  }

  @Override
  public String name() {
    return cells.name();
  }

  @Override
  public StoreBuilder<CountMinSketch> withCachingEnabled() {
    throw new UnsupportedOperationException("A sketch has no cache.");
  }

  @Override
  public StoreBuilder<CountMinSketch> withCachingDisabled() {
    return this;
  }

  @Override
  public StoreBuilder<CountMinSketch> withLoggingEnabled(Map<String, String> topicSettings) {
    cells.withLoggingEnabled(topicSettings);
    return this;
  }

  @Override
  public StoreBuilder<CountMinSketch> withLoggingDisabled() {
    cells.withLoggingDisabled();
    return this;
  }

  @Override
  public boolean loggingEnabled() {
    return cells.loggingEnabled();
  }

  @Override
  public Map<String, String> logConfig() {
    return cells.logConfig();
  }
}
