// The console's sections, each with the key that leads to it after `g`.

export const SECTIONS = [
  { path: "", title: "Overview", icon: "overview", key: "o" },
  { path: "topics", title: "Topics", icon: "topics", key: "t" },
  { path: "groups", title: "Groups", icon: "groups", key: "g" },
  { path: "queues", title: "Queues", icon: "queues", key: "q" },
  { path: "schemas", title: "Schemas", icon: "schemas", key: "s" },
];
