import { nameOf } from "./data.js";
import { element, section } from "./dom.js";
import { shortNameOf } from "./names.js";
import { formatCount, formatShare, formatTime } from "./units.js";

/** @import {Budget, Part, View} from "./data.js" */

const NOTABLE_SHARE = 0.05;
// The ranges of a cause with less than this share are not worth reading.
const SMALL_SHARE = 0.005;

/**
 * @param {Part} part
 * @param {HTMLElement} made
 */
function inColourOf({ cause }, made) {
  made.style.setProperty("--cause", `var(--cause-${cause}, var(--box-plain))`);
  return made;
}

/**
 * The table says the same in words, so a screen reader gets the bar as one image.
 * @param {Budget} budget
 */
function budgetBar({ total, parts }) {
  const labels = parts.map(({ title, time }) => `${nameOf(title)} ${formatShare(time, total)}`);
  const pieces = parts.map((part, index) => {
    const piece = element("div", { title: labels[index] }, element("span", {}, labels[index]));
    piece.style.flexGrow = `${(1000 * part.time) / total}`;
    return inColourOf(part, piece);
  });
  return element("div", { class: "bar", role: "img", "aria-label": labels.join(", ") }, ...pieces);
}

/**
 * @param {Part} part
 * @param {Budget} budget
 */
function budgetRow(part, { total, steps }) {
  /** @param {number} time */
  const perStep = (time) => formatTime(time / Math.max(steps, 1));
  const listed = part.time < SMALL_SHARE * total ? [] : part.ranges;
  const ranges = listed.map(([name, time]) =>
    element(
      "li",
      { title: nameOf(name) },
      shortNameOf(name),
      element("span", { class: "faint" }, ` ${perStep(time)}`),
    ),
  );
  const swatch = inColourOf(part, element("span", { class: "swatch" }));
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, swatch, nameOf(part.title)),
    element("td", {}, perStep(part.time)),
    element("td", {}, formatShare(part.time, total)),
    element("td", {}, ranges.length > 0 && element("ul", {}, ...ranges)),
  );
}

/** @param {View} view */
export function budgetSection({ budget }) {
  const { total, steps, stepsOverlap, hidden, parts } = budget;
  if (total <= 0 || parts.length === 0) return undefined;
  const several = stepsOverlap
    ? `the wall time for each of ${formatCount(steps)} overlapping steps`
    : `the mean of ${formatCount(steps)} steps`;
  const whole =
    steps > 1
      ? `${several}, ${formatTime(total / steps)}`
      : `the ${steps === 1 ? "step" : "whole trace"}, ${formatTime(total)}`;
  const aboutHidden =
    `The host works on through ${formatTime(hidden / Math.max(steps, 1))} of the GPU's time, ` +
    "so a faster GPU alone would not gain that.";
  const heads = ["Cause", steps > 0 ? "Per step" : "Time", "Share", "Mostly in"];
  const table = element(
    "table",
    {},
    element(
      "thead",
      {},
      element("tr", {}, ...heads.map((head) => element("th", { scope: "col" }, head))),
    ),
    element("tbody", {}, ...parts.map((part) => budgetRow(part, budget))),
  );
  return section(
    "budget",
    { title: "Budget", about: `The parts do not overlap, and add up to ${whole}` },
    budgetBar(budget),
    element("div", { class: "table" }, table),
    hidden >= NOTABLE_SHARE * total && element("p", { class: "faint" }, aboutHidden),
  );
}
