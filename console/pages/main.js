// Starts the console: the frame, the live figures, and the view that the address names.

import { monitor } from "./core/monitor.js";
import { followAddress } from "./core/router.js";
import { shell } from "./parts/shell.js";
import { listenForShortcuts } from "./parts/shortcuts.js";
import { groupView } from "./views/groups/group.js";
import { groupsView } from "./views/groups/list.js";
import { lostView } from "./views/lost.js";
import { overviewView } from "./views/overview/overview.js";
import { subjectsView } from "./views/schemas/list.js";
import { subjectView } from "./views/schemas/subject.js";
import { topicsView } from "./views/topics/list.js";
import { topicView } from "./views/topics/topic.js";

/** For each section, the view of its list and the view of one thing in it. */
const VIEWS = new Map([
  ["", [overviewView, lostView]],
  ["topics", [topicsView, topicView]],
  ["groups", [groupsView, groupView]],
  ["queues", [groupsView, groupView]],
  ["schemas", [subjectsView, subjectView]],
]);

const frame = shell();
document.body.append(...frame.elements);
listenForShortcuts();
monitor.start();
followAddress((route) => {
  const [list, one] = VIEWS.get(route.section) ?? [lostView, lostView];
  frame.show(route, (route.name ? one : list)(route));
});
