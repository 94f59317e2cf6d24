import { nameOf } from "./data.js";
import { chooser, element, section } from "./dom.js";
import { shortNameOf } from "./names.js";
import { formatShare, formatTime } from "./units.js";

/** @import {HotLine, View} from "./data.js" */

const FIRST_LINES = 15;

/**
 * @param {HotLine} spot
 * @param {number} sampled
 */
function hotLineRow(spot, sampled) {
  const names = [spot.function, spot.line, spot.range];
  const source = nameOf(spot.source);
  return element(
    "tr",
    {},
    ...names.map((name) => element("td", { title: nameOf(name) }, shortNameOf(name))),
    element("td", { title: source }, element("code", {}, source)),
    element("td", {}, formatTime(spot.time)),
    element("td", {}, formatShare(spot.time, sampled)),
  );
}

/** @param {View} view */
export function hotLinesSection({ hotLines, sampled, thinned }) {
  if (hotLines.length === 0) return undefined;
  const ranges = [...new Set(hotLines.map((spot) => spot.range))];
  const body = element("tbody");
  const more = element("button", { type: "button", class: "more" }, "Show all");
  const choice = chooser("Range", ["All ranges", ...ranges.map(shortNameOf)], () =>
    fill(FIRST_LINES),
  );
  /** @param {number} limit */
  function fill(limit) {
    const range = ranges[choice.selectedIndex - 1];
    const shown = hotLines.filter((spot) => range === undefined || spot.range === range);
    body.replaceChildren(...shown.slice(0, limit).map((spot) => hotLineRow(spot, sampled)));
    more.hidden = shown.length <= limit;
  }
  more.addEventListener("click", () => fill(Infinity));
  fill(FIRST_LINES);

  const heads = ["Function", "Line", "Range", "Source", "Sampled", "Share"].map((title) =>
    element("th", { scope: "col" }, title),
  );
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  return section(
    "hot-lines",
    {
      title: "Hot lines",
      about: "Where samples found the running threads",
      controls: [ranges.length > 1 && choice],
      thinned: thinned.hotLines,
    },
    element("div", { class: "table" }, table),
    more,
  );
}
