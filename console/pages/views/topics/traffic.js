// The charts of what is being written.

import { byteRate, rate } from "../../core/format.js";
import { monitor } from "../../core/monitor.js";
import { Chart } from "../../parts/chart.js";

/** For one topic, or without a `name` for all. */
export function trafficCharts(signal, name) {
  const records = new Chart({ title: "Records in", hue: "teal", format: rate });
  const bytes = new Chart({ title: "Bytes in", hue: "blue", format: byteRate });
  monitor.cluster.watch(() => {
    records.show(monitor.recordsIn.series(name));
    if (monitor.mayAskSizes) bytes.show(monitor.bytesIn.series(name));
    else bytes.show([], "Sizes need the Describe permission on the cluster.");
  }, signal);
  return [records.element, bytes.element];
}
