import { section } from "./dom.js";
import { sortableTable } from "./table.js";
import { formatBytes, formatCount, formatRate, formatShare, formatTime } from "./units.js";

/** @import {CollectiveRow, RateRow, View} from "./data.js" */

/** @param {View} view */
export function kernelClassesSection({ kernelClasses }) {
  if (kernelClasses.length === 0) return undefined;
  const { content } = sortableTable(kernelClasses, (row) => [row.name], [
    { title: "Calls", value: (row) => row.count, format: formatCount },
    { title: "Total", value: (row) => row.total, format: formatTime, hasShare: true },
  ]);
  const about = "The time of all kernels, also of those that overlap";
  return section("classes", { title: "Kernel classes", about }, ...content);
}

/**
 * A rate and its share of the device's peak.
 * @param {string} title
 * @param {"flops" | "bytes"} amount
 * @param {string} unit
 */
function rateColumns(title, amount, unit) {
  /** @param {RateRow} row */
  const rateOf = (row) => row[amount][0];
  /** @param {RateRow} row */
  const shareOf = (row) => (row[amount][1] > 0 ? Math.max(rateOf(row), 0) / row[amount][1] : 0);
  /** @param {number} rate */
  const format = (rate) => (rate < 0 ? "over peak" : formatRate(rate, unit));
  return [
    { title, value: rateOf, format },
    {
      title: `Of peak ${title.toLowerCase()}`,
      value: shareOf,
      format: (/** @type {number} */ share) => formatShare(share, 1),
    },
  ];
}

/** @param {View} view */
export function ratesSection({ rates, thinned }) {
  if (rates.length === 0) return undefined;
  const { filter, content } = sortableTable(rates, (row) => [row.name, row.shapes, row.precision], [
    { title: "Calls", value: (row) => row.count, format: formatCount },
    { title: "GPU time", value: (row) => row.total, format: formatTime, hasShare: true },
    ...rateColumns("Compute", "flops", "FLOP/s"),
    ...rateColumns("Memory", "bytes", "B/s"),
  ]);
  const about = "From the operators' shapes; over peak means less work, as when data are cached";
  const parts = { title: "Rates", about, controls: [filter], thinned: thinned.rates };
  return section("rates", parts, ...content);
}

/** @param {View} view */
export function collectivesSection({ collectives, thinned }) {
  if (collectives.length === 0) return undefined;
  /** @type {(row: CollectiveRow, time: number) => number} */
  const bandwidthOf = (row, time) => (time > 0 ? (1e9 * row.busBytes) / time : 0);
  /** @param {number} rate */
  const format = (rate) => formatRate(rate, "B/s");
  const { filter, content } = sortableTable(collectives, (row) => [row.name], [
    { title: "Ranks", value: (row) => row.ranks, format: formatCount },
    { title: "Size", value: (row) => row.bytes, format: formatBytes },
    { title: "Calls", value: (row) => row.count, format: formatCount },
    { title: "Total", value: (row) => row.total, format: formatTime, hasShare: true },
    { title: "Shortest", value: (row) => row.shortest, format: formatTime },
    { title: "Bus bandwidth", value: (row) => bandwidthOf(row, row.total / row.count), format },
    { title: "At best", value: (row) => bandwidthOf(row, row.shortest), format },
  ]);
  const about = "Each time includes the wait for the last rank; what is blank is unknown";
  const parts = { title: "Collectives", about, controls: [filter], thinned: thinned.collectives };
  return section("collectives", parts, ...content);
}
