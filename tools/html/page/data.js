// What the command wrote into the page. Times are nanoseconds, and moments count from the start of
// the process's first window. A `Name` is a place in the page's table of names.

/**
 * @typedef {number} Name
 * @typedef {{name: Name, start: number, end: number, duration: number, gpuBusy: number,
 *   cut: boolean}} Step `end` is that of its GPU work, if that is later.
 * @typedef {{name: Name, shapes: Name, count: number, self: number, total: number, mean: number,
 *   p99: number, gpuSelf: number, gpuTotal: number, hostBytes: number, gpuBytes: number,
 *   metrics: [name: Name, amount: number][]}} RangeRow
 * @typedef {{name: Name, count: number, total: number, mean: number, p99: number,
 *   bytes: number}} KernelRow
 * @typedef {[parent: number, name: Name, count: number, cpu: number, gpu: number]} Call
 *   The first is the root, and each comes after its parent.
 * @typedef {{name: Name, isGpu: boolean, lanes: number[][]}} Track A lane has four numbers for each
 *   box: the time since the last one's start, its length, its name, and how many slices it joins.
 * @typedef {{name: string, atStart: number, atEnd: number, peak: number, peakIn: Name,
 *   curve: Point[], growth: Point[]}} Space `growth` counts steps and bytes from the first step's end.
 * @typedef {[time: number, allocated: number, reserved: number]} Point
 */

/**
 * One process.
 * @typedef {object} View
 * @property {number} rank
 * @property {Name} host
 * @property {Name} file
 * @property {Name} device
 * @property {number} windows
 * @property {number} recorded
 * @property {{span: number, idle: number, communication: number, overlapped: number}} gpu
 * @property {number} stepCount
 * @property {number} medianStep
 * @property {Step[]} steps
 * @property {RangeRow[]} ranges
 * @property {KernelRow[]} kernels
 * @property {Call[]} calls
 * @property {Track[]} tracks
 * @property {Space[]} memory
 * @property {string[]} notes
 * @property {Record<string, string>} thinned By section, what it leaves out.
 */

/**
 * @typedef {{title: string, rows: number[][]}} HeatMap By rank and step; -1 where unknown.
 * @typedef {{thinned: string, steps: Name[], ranks: number[], maps: HeatMap[]}} Heat
 * @typedef {{title: Name, text: Name, ranks: string}} Finding
 * @typedef {{worker: Name, window: Name, rankCount: number, worldSize: number,
 *   findings: Finding[], stragglers: number[], heat?: Heat, views: View[]}} Job
 */

/** @type {{version: string, jobs: Job[], notes: string[], names: string[]}} */
export const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {Name} name */
export function nameOf(name) {
  return report.names[name];
}
