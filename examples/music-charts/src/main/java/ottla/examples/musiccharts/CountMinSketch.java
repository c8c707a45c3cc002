package ottla.examples.musiccharts;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.query.Position;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * A state store that counts any number of items in a fixed space.
 *
 * <p>An item adds one to a cell in each row. Items may share a cell, so the least of an item's
 * cells is an estimate that can be too high, but never too low. The cells live in an inner store,
 * which writes them to the changelog and restores them from it.
 */
final class CountMinSketch implements StateStore, Estimates {
  // In 98% of cases, an estimate is over by less than 0.3% of all that was counted.
  private static final int ROWS = 4;
  private static final int COLUMNS = 1024;

  private final KeyValueStore<Integer, Long> cells;

  CountMinSketch(KeyValueStore<Integer, Long> cells) {
    this.cells = cells;
  }

  void add(String item) {
    cellsOf(item).forEach(cell -> cells.put(cell, count(cell) + 1));
  }

  @Override
  public long estimate(String item) {
    return cellsOf(item).mapToLong(this::count).min().orElseThrow();
  }

  private long count(int cell) {
    return Objects.requireNonNullElse(cells.get(cell), 0L);
  }

  private static IntStream cellsOf(String item) {
    return IntStream.range(0, ROWS).map(row -> row * COLUMNS + column(row, item));
  }

  private static int column(int row, String item) {
    return Math.floorMod(Utils.murmur2((row + ":" + item).getBytes(UTF_8)), COLUMNS);
  }

  @Override
  public String name() {
    return cells.name();
  }

  @Override
  public void init(StateStoreContext context, StateStore root) {
    cells.init(context, root);
  }

  @Override
  public void commit(Map<TopicPartition, Long> changelogOffsets) {
    cells.commit(changelogOffsets);
  }

  @Override
  public void close() {
    cells.close();
  }

  @Override
  public boolean persistent() {
    return cells.persistent();
  }

  @Override
  public boolean isOpen() {
    return cells.isOpen();
  }

  @Override
  public Position getPosition() {
    return cells.getPosition();
  }
}
