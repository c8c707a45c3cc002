package ottla.examples.musiccharts;

import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.state.QueryableStoreType;
import org.apache.kafka.streams.state.internals.StateStoreProvider;

/** The side of a {@link CountMinSketch} that interactive queries see. */
interface Estimates {
  long estimate(String item);

  /** Presents the sketches of all partitions as one. */
  final class StoreType implements QueryableStoreType<Estimates> {
    @Override
    public boolean accepts(StateStore store) {
      return store instanceof Estimates;
    }

    @Override
    public Estimates create(StateStoreProvider provider, String name) {
      return item ->
          provider.stores(name, this).stream().mapToLong(sketch -> sketch.estimate(item)).sum();
    }
  }
}
