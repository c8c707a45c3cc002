package ottla.examples.musiccharts;

import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.Stores;

/** From plays and songs to the two stores that are queried. */
final class ChartsTopology {
  static final String CHARTS = "charts";
  static final String LISTENERS = "listeners";

  private static final Serde<String> TEXT = Serdes.String();
  private static final Serde<Chart.Entry> ENTRY = Json.serde(Chart.Entry.class);

  private ChartsTopology() {}

  static Topology build() {
    var builder = new StreamsBuilder();
    var songs =
        builder.table(Topics.SONGS, Consumed.with(TEXT, Topics.SONG), Materialized.as("songs"));
    var plays =
        builder
            .stream(Topics.PLAYS, Consumed.with(TEXT, Topics.PLAY))
            .filter((listener, play) -> listener != null && play != null);

    rankByGenre(totalBySong(plays, songs));

    builder.addStateStore(new CountMinSketchBuilder(LISTENERS));
    plays.processValues(CountByListener::new, LISTENERS);
    return builder.build();
  }

  private static KTable<String, Chart.Entry> totalBySong(
      KStream<String, Play> plays, KTable<String, Song> songs) {
    return plays
        .selectKey((listener, play) -> play.songId())
        .join(
            songs,
            (id, play, song) -> new Chart.Entry(id, song, 1),
            Joined.with(TEXT, Topics.PLAY, Topics.SONG, "plays-by-song"))
        .groupByKey(Grouped.with(TEXT, ENTRY))
        .reduce(Chart.Entry::plus, Materialized.as("totals"));
  }

  private static void rankByGenre(KTable<String, Chart.Entry> totals) {
    totals
        .toStream()
        .groupBy((id, total) -> total.song().genre(), Grouped.with("totals-by-genre", TEXT, ENTRY))
        .aggregate(
            () -> Chart.EMPTY,
            (genre, total, chart) -> chart.with(total),
            Materialized.<String, Chart>as(Stores.persistentKeyValueStore(CHARTS))
                .withValueSerde(Json.serde(Chart.class)));
  }

  private static final class CountByListener implements FixedKeyProcessor<String, Play, Void> {
    private CountMinSketch sketch;

    @Override
    public void init(FixedKeyProcessorContext<String, Void> context) {
      sketch = context.getStateStore(LISTENERS);
    }

    @Override
    public void process(FixedKeyRecord<String, Play> play) {
      sketch.add(play.key());
    }
  }
}
