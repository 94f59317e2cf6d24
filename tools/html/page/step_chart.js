import { Canvas, drawLevel, drawStepNumbers, themed } from "./canvas.js";
import { nameOf } from "./data.js";
import { section } from "./dom.js";
import { clamp, formatTime, timeTicks } from "./units.js";

/** @import {Step, View} from "./data.js" */

const STEP_PLOT = { left: 56, top: 8, bottom: 108, widestColumn: 96 };

/**
 * @param {Step} step
 * @param {number} median
 */
function describeStep({ name, duration, pace, gpuBusy, cut }, median) {
  const parts = [nameOf(name), formatTime(pace)];
  parts.push(cut ? "cut short" : `${(pace / Math.max(median, 1)).toFixed(2)} × p50`);
  if (formatTime(duration) !== formatTime(pace)) parts.push(`host ${formatTime(duration)}`);
  if (gpuBusy > 0) parts.push(`GPU busy ${formatTime(gpuBusy)}`);
  return parts.join(" · ");
}

/**
 * @param {View} view
 * @param {(step: number) => void} onChoice
 */
export function stepChartOf({ steps, medianStep, thinned }, onChoice) {
  if (steps.length < 2) return undefined;
  const { left, top, bottom, widestColumn } = STEP_PLOT;
  const canvas = new Canvas("Step times", "Click a step, or use the arrows, to see its timeline.");
  const longest = Math.max(1, ...steps.map((step) => Math.max(step.pace, step.gpuBusy)));
  const pitchOf = () => Math.min((canvas.width - left) / steps.length, widestColumn);
  /** @param {number} time */
  const yOf = (time) => bottom - (time / longest) * (bottom - top);
  /** @param {Step} step */
  const isSlow = (step) => step.pace > 1.5 * medianStep;
  let [chosen, pointed] = [0, -1];

  canvas.setHeight(bottom + 22);
  canvas.onDraw = (pen) => {
    const pitch = pitchOf();
    const gap = pitch > 3 ? pitch / 5 : 0;
    for (const { value, label } of timeTicks(0, longest, 4)) {
      drawLevel(pen, { label, y: yOf(value), left, right: left + pitch * steps.length });
    }
    steps.forEach(({ pace, gpuBusy, cut }, index) => {
      const [x, width] = [left + index * pitch + gap / 2, pitch - gap];
      const [usual, strong] = isSlow(steps[index]) ? ["alert-bar", "alert"] : ["bar", "accent"];
      const cpuWidth = gpuBusy > 0 ? width * 0.7 : width;
      pen.globalAlpha = cut || index === pointed ? 0.7 : 1;
      pen.fillStyle = themed(index === chosen ? strong : usual);
      pen.fillRect(x, yOf(pace), cpuWidth, bottom - yOf(pace));
      pen.fillStyle = themed("gpu");
      pen.fillRect(x + cpuWidth, yOf(gpuBusy), width - cpuWidth, bottom - yOf(gpuBusy));
    });
    pen.globalAlpha = 1;
    pen.strokeStyle = themed("faint");
    pen.setLineDash([3, 3]);
    pen.moveTo(left, yOf(medianStep));
    pen.lineTo(left + pitch * steps.length, yOf(medianStep));
    pen.stroke();
    const names = steps.map((step) => nameOf(step.name));
    drawStepNumbers(pen, names, { left, pitch, y: bottom + 13 });
  };

  /** @param {number} index */
  const choose = (index) => {
    const step = clamp(index, 0, steps.length - 1);
    onChoice(step);
    canvas.tell(describeStep(steps[step], medianStep));
  };
  canvas.onPoint((x) => {
    pointed = Math.floor((x - left) / pitchOf());
    canvas.surface.style.cursor = steps[pointed] ? "pointer" : "";
    canvas.tell(steps[pointed] && describeStep(steps[pointed], medianStep));
  });
  canvas.surface.addEventListener("click", () => steps[pointed] && choose(pointed));
  canvas.onKeys({
    ArrowLeft: () => choose(chosen - 1),
    ArrowRight: () => choose(chosen + 1),
    Home: () => choose(0),
    End: () => choose(Infinity),
  });

  const gpu = steps.some((step) => step.gpuBusy > 0) ? "; green is the GPU's busy time" : "";
  const slow = steps.some(isSlow) ? "; orange is over 1.5 × that" : "";
  const about = `The dashed line is p50, ${formatTime(medianStep)}${slow}${gpu}`;
  return {
    section: section("steps", { title: "Steps", about, thinned: thinned.steps }, canvas.element),
    /** @param {number} step */
    show(step) {
      chosen = step;
      canvas.redraw();
    },
  };
}
