import { element } from "./dom.js";

/** @param {string} name A variable of theme.css. */
export function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * What all charts share: a sharp canvas that scrolls when it is tall, and a line below it that
 * tells of what is under the pointer or was reached by the keys.
 */
export class Canvas {
  width = 0;
  height = 0;
  /** @type {(pen: CanvasRenderingContext2D) => void} */
  onDraw = () => {};
  #isStale = false;

  /**
   * @param {string} label
   * @param {string} hint Shown while there is nothing to tell.
   */
  constructor(label, hint) {
    this.hint = hint;
    this.surface = element("canvas", { tabindex: "0", role: "application", "aria-label": label });
    this.extent = element("div", {}, this.surface);
    this.scroller = element("div", { class: "chart", tabindex: "-1" }, this.extent);
    this.readout = element("p", { class: "readout", "aria-live": "polite" }, hint);
    this.element = element("div", {}, this.scroller, this.readout);
    this.scroller.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    // A list of queries that nothing refers to may be collected, and its listener with it.
    this.darkScheme = matchMedia("(prefers-color-scheme: dark)");
    this.darkScheme.addEventListener("change", () => this.redraw());
  }

  /** @param {number} height */
  setHeight(height) {
    this.extent.style.height = `${height}px`;
    this.redraw();
  }

  /** @param {string} [text] */
  tell(text) {
    this.readout.textContent = text ?? this.hint;
    this.readout.classList.toggle("active", text !== undefined);
    this.surface.title = text ?? "";
    this.redraw();
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  reveal(top, bottom) {
    const { scrollTop, clientHeight } = this.scroller;
    this.scroller.scrollTop = Math.min(Math.max(scrollTop, bottom - clientHeight), top);
  }

  /** @param {(x: number, y: number) => void} handle Gets a place far outside once it leaves. */
  onPoint(handle) {
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
      this.surface.addEventListener(type, (event) =>
        handle(event.offsetX, event.offsetY + this.scroller.scrollTop),
      );
    }
    this.surface.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "mouse") handle(-Infinity, -Infinity);
    });
  }

  /** @param {Record<string, () => void>} actions By key, as in `Enter` or `Shift+ArrowLeft`. */
  onKeys(actions) {
    this.surface.addEventListener("keydown", (event) => {
      const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }

  redraw() {
    if (this.#isStale) return;
    this.#isStale = true;
    requestAnimationFrame(() => {
      this.#isStale = false;
      this.#draw();
    });
  }

  #draw() {
    this.width = this.scroller.clientWidth;
    this.height = this.scroller.clientHeight;
    this.surface.width = Math.round(this.width * devicePixelRatio);
    this.surface.height = Math.round(this.height * devicePixelRatio);
    this.surface.style.height = `${this.height}px`;
    const pen = this.surface.getContext("2d");
    if (!pen || this.width === 0) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11.5px ${themed("sans")}`;
    pen.textBaseline = "middle";
    this.onDraw(pen);
  }
}

/**
 * The text, cut at its end to fit.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
export function fitted(pen, text, width) {
  let shown = text.slice(0, width / 2);
  if (shown === text && pen.measureText(text).width <= width) return text;
  for (let need = pen.measureText(`${shown}…`).width; shown && need > width; ) {
    shown = shown.slice(0, Math.min((shown.length * width) / need, shown.length - 1));
    need = pen.measureText(`${shown}…`).width;
  }
  return shown.length > 1 ? `${shown}…` : "";
}

/**
 * A line across a chart, with its label in the margin to the left.
 * @param {CanvasRenderingContext2D} pen
 * @param {{label: string, y: number, left: number, right: number}} line
 */
export function drawLevel(pen, { label, y, left, right }) {
  pen.fillStyle = themed("line");
  pen.fillRect(left, Math.round(y), right - left, 1);
  pen.fillStyle = themed("faint");
  pen.textAlign = "right";
  pen.fillText(label, left - 8, y);
}

/**
 * The numbers of as many steps as fit, each under the middle of its column.
 * @param {CanvasRenderingContext2D} pen
 * @param {string[]} names
 * @param {{left: number, pitch: number, y: number}} place
 */
export function drawStepNumbers(pen, names, { left, pitch, y }) {
  pen.fillStyle = themed("faint");
  pen.textAlign = "center";
  for (let index = 0; index < names.length; index += Math.ceil(56 / pitch)) {
    pen.fillText(names[index].replace(/^.*#/s, "#"), left + (index + 0.5) * pitch, y);
  }
}
