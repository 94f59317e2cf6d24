import { Canvas, drawStepNumbers, themed } from "./canvas.js";
import { nameOf } from "./data.js";
import { chooser, element, section } from "./dom.js";
import { clamp, formatTime } from "./units.js";

/** @import {HeatMap, Job} from "./data.js" */

const HEAT_PLOT = { left: 116, tallest: 400, widestColumn: 120 };

/**
 * The times that the palest and the deepest colour stand for. An even job must look even, so they
 * are well apart even where its times are not.
 * @param {HeatMap} map
 */
function heatScale({ rows }) {
  const times = Float64Array.from(rows.flat().filter((time) => time >= 0)).sort();
  const low = times[0];
  return { low, high: Math.max(times[times.length - 1], 1.5 * low, 1) };
}

/** @param {Job} job */
export function heatSection({ heat, stragglers }) {
  if (!heat) return undefined;
  const { ranks, maps } = heat;
  const steps = heat.steps.map(nameOf);
  const { left, tallest, widestColumn } = HEAT_PLOT;
  const canvas = new Canvas("Times by rank and step", "Point at a cell, or use the arrows.");
  const legend = element("span");
  const rowHeight = clamp(Math.floor(tallest / ranks.length), 2, 24);
  const [top, bottom] = [22, 22 + rowHeight * ranks.length];
  const pitchOf = () => Math.min((canvas.width - left) / steps.length, widestColumn);
  let [map, row, column] = [maps[0], -1, -1];
  let scale = heatScale(map);

  /** @param {CanvasRenderingContext2D} pen */
  const drawRanks = (pen) => {
    /** @type {number[]} */
    const taken = [];
    const stride = 2 ** Math.ceil(Math.log2(Math.max(18 / rowHeight, 1)));
    const regular = ranks.filter((_, index) => index % stride === 0);
    pen.textAlign = "right";
    for (const rank of [...stragglers, ...regular]) {
      const y = top + (ranks.indexOf(rank) + 0.5) * rowHeight;
      if (y < top || taken.some((other) => Math.abs(other - y) < 13)) continue;
      taken.push(y);
      const isSlow = stragglers.includes(rank);
      pen.fillStyle = themed(isSlow ? "alert" : "faint");
      pen.fillText(`${isSlow ? "straggler: " : ""}rank ${rank}`, left - 8, y, left - 8);
    }
  };

  canvas.setHeight(bottom + 6);
  canvas.onDraw = (pen) => {
    const pitch = pitchOf();
    const gap = Math.min(pitch, rowHeight) > 6 ? 1 : 0;
    /** @param {number} index */
    const xOf = (index) => Math.round(left + index * pitch);
    const [pale, deep] = [themed("heat-low"), themed("heat-high")];
    pen.translate(0, -canvas.scroller.scrollTop);
    map.rows.forEach((times, rank) => {
      times.forEach((time, step) => {
        if (time < 0) return;
        const [x, y] = [xOf(step), top + rank * rowHeight];
        const warmth = (time - scale.low) / (scale.high - scale.low);
        for (const colour of [pale, deep]) {
          pen.fillStyle = colour;
          pen.globalAlpha = colour === pale ? 1 : warmth;
          pen.fillRect(x, y, xOf(step + 1) - x - gap, rowHeight - gap);
        }
        pen.globalAlpha = 1;
        if (pitch < 60 || rowHeight < 16) return;
        pen.fillStyle = themed(warmth > 0.7 ? "card" : "text");
        pen.textAlign = "center";
        pen.fillText(formatTime(time), x + pitch / 2, y + rowHeight / 2);
      });
    });
    drawRanks(pen);
    drawStepNumbers(pen, steps, { left, pitch, y: 10 });
    pen.strokeStyle = themed("text");
    if (row >= 0) pen.strokeRect(xOf(column), top + row * rowHeight, pitch - gap, rowHeight - gap);
  };

  /**
   * @param {number} rank
   * @param {number} step
   */
  const tellOf = (rank, step) => {
    const time = map.rows[rank]?.[step];
    [row, column] = time === undefined ? [-1, -1] : [rank, step];
    if (time === undefined) return canvas.tell();
    const figure = time < 0 ? "not recorded, or not among its largest times" : formatTime(time);
    canvas.tell(`rank ${ranks[rank]} · ${steps[step]} · ${figure}`);
  };
  /** @type {(down: number, right: number) => () => void} */
  const move = (down, right) => () => {
    tellOf(clamp(row + down, 0, ranks.length - 1), clamp(column + right, 0, steps.length - 1));
    canvas.reveal(row * rowHeight, top + (row + 1) * rowHeight);
  };
  canvas.onPoint((x, y) =>
    tellOf(Math.floor((y - top) / rowHeight), Math.floor((x - left) / pitchOf())),
  );
  canvas.onKeys({
    ArrowLeft: move(0, -1),
    ArrowRight: move(0, 1),
    ArrowUp: move(-1, 0),
    ArrowDown: move(1, 0),
  });

  /** @param {number} index */
  const show = (index) => {
    map = maps[index];
    scale = heatScale(map);
    legend.textContent = `Colours run from ${formatTime(scale.low)} to ${formatTime(scale.high)}`;
    tellOf(-1, -1);
  };
  show(0);
  const titles = maps.map(({ title }) => title);
  const controls = [chooser("Colour by", titles, show)];
  const parts = { title: "Ranks", about: legend, controls, thinned: heat.thinned };
  return section("ranks", parts, canvas.element);
}
