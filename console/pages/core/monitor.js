// Samples the cluster and its groups on every page, so that a chart has a past when it is opened.

import { get } from "./api.js";
import { Feed } from "./feed.js";
import { History, Rates } from "./history.js";

export const SAMPLE_MS = 2000;
const SMOOTHING_MS = 3000;

export const monitor = {
  cluster: new Feed(sampleCluster, SAMPLE_MS),
  groups: new Feed(sampleGroups, SAMPLE_MS),
  recordsIn: new Rates(SMOOTHING_MS),
  bytesIn: new Rates(SMOOTHING_MS),
  lag: new History(),

  /** Sizes take a permission of their own. Asking on after a denial would fill the audit trail. */
  get mayAskSizes() {
    return !this.cluster.value?.are_sizes_denied;
  },

  start() {
    this.cluster.start();
    this.groups.start();
  },
};

async function sampleCluster() {
  const cluster = await get("cluster", { sizes: monitor.mayAskSizes });
  const topics = cluster.topics.filter((topic) => !topic.internal);
  monitor.recordsIn.count(
    cluster.at,
    topics.map((topic) => [topic.name, topic.written]),
  );
  monitor.bytesIn.count(
    cluster.at,
    topics.map((topic) => [topic.name, topic.bytes]),
  );
  return cluster;
}

async function sampleGroups() {
  const { at, groups } = await get("groups");
  monitor.lag.add(
    at,
    groups.map((group) => [group.name, Number(group.lag)]),
  );
  return groups;
}
