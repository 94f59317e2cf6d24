import { Canvas, drawLevel, themed } from "./canvas.js";
import { nameOf } from "./data.js";
import { element, section } from "./dom.js";
import { sortableTable } from "./table.js";
import { clamp, formatBytes, formatTime, timeTicks } from "./units.js";

/** @import {Point, Space, Step, View} from "./data.js" */

const MEMORY_PLOT = { left: 72, top: 8, bottom: 128 };

/**
 * @param {Point[]} curve
 * @param {object} axis
 * @param {string} axis.label
 * @param {number[]} axis.marks Where to draw upright lines.
 * @param {typeof timeTicks} axis.ticksOf
 * @param {(point: Point) => string} axis.describe
 */
function bytesChart(curve, { label, marks, ticksOf, describe }) {
  const { left, top, bottom } = MEMORY_PLOT;
  const canvas = new Canvas(label, "Point at the curve, or use the arrows.");
  const from = Math.min(curve[0][0], 0);
  const to = Math.max(curve[curve.length - 1][0], from + 1);
  const hasReserve = curve.some(([, allocated, reserved]) => reserved > Math.max(allocated, 0));
  const lowest = Math.min(0, ...curve.map((point) => point[1]));
  const highest = Math.max(4, ...curve.map((point) => Math.max(point[1], point[2])));
  /** @param {number} time */
  const xOf = (time) => left + ((time - from) / (to - from)) * (canvas.width - left - 4);
  /** @param {number} bytes */
  const yOf = (bytes) => bottom - ((bytes - lowest) / (highest - lowest)) * (bottom - top);
  /** @param {1 | 2} column */
  const stairs = (column) => {
    const path = new Path2D();
    curve.forEach((point, index) => {
      path.lineTo(xOf(point[0]), yOf(point[column]));
      path.lineTo(xOf(curve[index + 1]?.[0] ?? to), yOf(point[column]));
    });
    return path;
  };
  let current = -1;

  canvas.setHeight(bottom + 22);
  canvas.onDraw = (pen) => {
    const stride = 2 ** Math.ceil(Math.log2((highest - lowest) / 5));
    for (let bytes = Math.ceil(lowest / stride) * stride; bytes <= highest; bytes += stride) {
      drawLevel(pen, { label: formatBytes(bytes || 0), y: yOf(bytes), left, right: canvas.width });
    }
    pen.textAlign = "center";
    for (const { value, label } of ticksOf(from, to, canvas.width / 100)) {
      if (xOf(value) < canvas.width - 24) pen.fillText(label, xOf(value), bottom + 13);
    }
    pen.fillStyle = themed("line");
    for (const mark of marks) {
      pen.fillRect(Math.round(xOf(mark)), top, 1, bottom - top);
    }

    const area = stairs(1);
    pen.lineJoin = "round";
    pen.fillStyle = pen.strokeStyle = themed("accent");
    pen.stroke(area);
    area.lineTo(xOf(to), yOf(0));
    area.lineTo(xOf(curve[0][0]), yOf(0));
    pen.globalAlpha = 0.14;
    pen.fill(area);
    pen.globalAlpha = 1;
    pen.strokeStyle = themed("faint");
    pen.setLineDash([3, 3]);
    if (hasReserve) pen.stroke(stairs(2));
    if (!curve[current]) return;
    pen.arc(xOf(curve[current][0]), yOf(curve[current][1]), 3.5, 0, 2 * Math.PI);
    pen.fill();
  };

  /** @param {number} index */
  const tellOf = (index) => {
    current = index;
    canvas.tell(curve[index] && describe(curve[index]));
  };
  const hop = Math.ceil(curve.length / 100);
  canvas.onPoint((x) => tellOf(curve.findLastIndex(([time]) => xOf(time) <= x)));
  canvas.onKeys({
    ArrowLeft: () => tellOf(clamp(current - hop, 0, curve.length - 1)),
    ArrowRight: () => tellOf(clamp(current + hop, 0, curve.length - 1)),
  });
  return canvas.element;
}

/**
 * @param {Space} space
 * @param {Step[]} steps
 */
function useOverTime({ name, hasTotals, curve, atStart, atEnd, peak, peakIn }, steps) {
  const change = `${atEnd < atStart ? "" : "+"}${formatBytes(atEnd - atStart)} by the end`;
  const place = nameOf(peakIn) && ` in ${nameOf(peakIn)}`;
  const summary = hasTotals
    ? `${formatBytes(atStart)} at the start, ${change}, and a peak of ${formatBytes(peak)}`
    : `The trace has no totals, so bytes count from its start: ${change}, and a peak of +${formatBytes(peak - atStart)}`;
  /** @type {Point[]} */
  const levels = [[Math.min(curve[0][0], 0), atStart, curve[0][2]], ...curve];
  /** @type {Point[]} */
  const changes = levels.map(([time, allocated]) => [time, allocated - atStart, 0]);
  const chart = bytesChart(hasTotals ? levels : changes, {
    label: `Memory on ${name}`,
    marks: steps.length <= 50 ? steps.map((step) => step.start) : [],
    ticksOf: timeTicks,
    describe([time, allocated, reserved]) {
      const step = steps.find(({ start, duration }) => start <= time && time <= start + duration);
      const moment = `${formatTime(time)}${step ? ` in ${nameOf(step.name)}` : ""}`;
      if (!hasTotals) return `${formatBytes(allocated)} since the start · at ${moment}`;
      const reserve = reserved > allocated ? `, ${formatBytes(reserved)} reserved` : "";
      return `${formatBytes(allocated)} allocated${reserve} · at ${moment}`;
    },
  });
  return [element("p", { class: "faint" }, summary, place), chart];
}

/**
 * A slow leak is lost in the curve of all memory, but not in this one.
 * @param {Space} space
 */
function growthByStep({ name, growth }) {
  if (growth.length < 3 || growth.every(([, bytes]) => bytes === 0)) return [];
  const chart = bytesChart(growth, {
    label: `Growth of memory on ${name}`,
    marks: [],
    ticksOf: (from, to, most) =>
      timeTicks(from, to, most).map(({ value }) => ({ value, label: `+${value}` })),
    describe: ([steps, bytes]) => `${formatBytes(bytes)} since the first step · at +${steps}`,
  });
  return [
    element("p", { class: "faint" }, "Growth from the first step's end to each later one"),
    chart,
  ];
}

/** @param {Space} space */
function holdersOfPeak({ holders }) {
  if (holders.length === 0) return [];
  const { content } = sortableTable(holders, ([name]) => [name], [
    { title: "Size", value: ([, bytes]) => bytes, format: formatBytes, hasShare: true },
  ]);
  return [element("p", { class: "faint" }, "Live at the peak, by what allocated it"), ...content];
}

/** @param {View} view */
export function memorySection({ memory, steps, thinned }) {
  if (memory.length === 0) return undefined;
  const about = "Allocated bytes, in at most 2,048 points that keep the peaks; dashed is reserved";
  return section(
    "memory",
    { title: "Memory", about, thinned: thinned.memory },
    ...memory.map((space) =>
      element(
        "div",
        { class: "space" },
        element("h3", {}, space.name),
        ...useOverTime(space, steps),
        ...growthByStep(space),
        ...holdersOfPeak(space),
      ),
    ),
  );
}
