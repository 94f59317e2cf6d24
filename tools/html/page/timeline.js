import { BoxChart } from "./box_chart.js";
import { nameOf } from "./data.js";
import { chooser, section } from "./dom.js";
import { formatCount, formatTime } from "./units.js";

/** @import {Box, Row} from "./box_chart.js" */
/** @import {Track, View} from "./data.js" */

/**
 * The boxes that reach into a stretch of time, counted from its start.
 * @param {number[]} lane
 * @param {number} from
 * @param {number} to
 */
function boxesWithin(lane, from, to) {
  /** @type {Box[]} */
  const boxes = [];
  let start = 0;
  for (let at = 0; at < lane.length; at += 4) {
    start += lane[at];
    const [end, name, count] = [start + lane[at + 1], nameOf(lane[at + 2]), lane[at + 3]];
    if (start >= to || end <= from) continue;
    const label = count > 1 && !name ? "short slices" : name;
    boxes.push({ start: start - from, end: end - from, label, count, isPlain: !name });
  }
  return boxes;
}

/**
 * @param {Track[]} tracks
 * @param {number} from
 * @param {number} to
 * @returns {Row[]}
 */
function timelineRows(tracks, from, to) {
  return tracks.flatMap(({ name, lanes }) => {
    const rows = lanes
      .map((lane) => ({ boxes: boxesWithin(lane, from, to) }))
      .filter(({ boxes }) => boxes.length > 0);
    return rows.length > 0 ? [{ title: nameOf(name), boxes: [] }, ...rows] : [];
  });
}

/** @param {Track[]} tracks */
function extentOf(tracks) {
  let [start, end] = [Infinity, -Infinity];
  for (const lane of tracks.flatMap((track) => track.lanes)) {
    for (const box of boxesWithin(lane, 0, Infinity)) {
      [start, end] = [Math.min(start, box.start), Math.max(end, box.end)];
    }
  }
  return { start, end };
}

/**
 * @param {View} view
 * @param {(step: number) => void} onChoice Gets the number of steps for the whole recording.
 */
export function timelineOf({ tracks, steps, thinned }, onChoice) {
  if (tracks.length === 0) return undefined;
  const chart = new BoxChart("Timeline", ({ start, end, label, count }) => {
    const joined = count > 1 ? `${formatCount(count)} × ` : "";
    const moment = `${start < 0 ? "−" : ""}${formatTime(Math.abs(start))}`;
    return `${formatTime(end - start)} from ${moment} · ${joined}${label}`;
  });
  const names = steps.map((step) => `${nameOf(step.name)} · ${formatTime(step.duration)}`);
  const stepChooser = chooser("Step", [...names, "Whole recording"], onChoice);
  return {
    section: section(
      "timeline",
      {
        title: "Timeline",
        about: tracks.some((track) => track.isGpu) ? "GPU streams and threads" : "Threads",
        controls: [steps.length > 0 && stepChooser, ...chart.controls],
        thinned: thinned.timeline,
      },
      chart.canvas.element,
    ),
    /** @param {number} step */
    show(step) {
      stepChooser.selectedIndex = step;
      const { start, end } = steps[step] ?? extentOf(tracks);
      chart.show(timelineRows(tracks, start, end), end - start);
    },
  };
}
