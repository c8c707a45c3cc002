package ottla.examples.musiccharts;

import static java.util.Comparator.comparingLong;

import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The most played songs of a genre, best first. */
record Chart(List<Entry> entries) {
  static final Chart EMPTY = new Chart(List.of());

  private static final int PLACES = 5;
  private static final Comparator<Entry> RANKING =
      comparingLong(Entry::plays).reversed().thenComparing(Entry::id);

  record Entry(String id, Song song, long plays) {
    Entry plus(Entry later) {
      return new Entry(id, later.song, plays + later.plays);
    }
  }

  /** A total only grows, so a song that drops out can be forgotten until its next play. */
  Chart with(Entry total) {
    var others = entries.stream().filter(entry -> !entry.id.equals(total.id));
    return new Chart(
        Stream.concat(others, Stream.of(total)).sorted(RANKING).limit(PLACES).toList());
  }
}
