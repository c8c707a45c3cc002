package ottla.examples.beamwindows;

import java.util.Objects;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;

/** Counts each page when its minute ends, and again for each view that comes late. */
final class CountByMinute extends PTransform<PCollection<String>, PCollection<KV<String, String>>> {
  private static final long serialVersionUID = 1;

  @Override
  public PCollection<KV<String, String>> expand(PCollection<String> pages) {
    return pages
        .apply(Filter.by(Objects::nonNull))
        .apply(
            Window.<String>into(FixedWindows.of(Duration.standardMinutes(1)))
                .triggering(
                    AfterWatermark.pastEndOfWindow()
                        .withLateFirings(AfterPane.elementCountAtLeast(1)))
                .withAllowedLateness(Duration.standardDays(1))
                .accumulatingFiredPanes())
        .apply(Count.perElement())
        .apply(ParDo.of(new Describe()));
  }

  /** Keeps the page as the key, with a value such as "2026-01-05T09:41:00.000Z 12 ON_TIME". */
  private static final class Describe extends DoFn<KV<String, Long>, KV<String, String>> {
    private static final long serialVersionUID = 1;

    @ProcessElement
    public void process(
        @Element KV<String, Long> count,
        IntervalWindow minute,
        PaneInfo pane,
        OutputReceiver<KV<String, String>> output) {
      var value = minute.start() + " " + count.getValue() + " " + pane.getTiming();
      output.output(KV.of(count.getKey(), value));
    }
  }
}
