// The cost's contours with the paths over them, and zooming, panning and moving the start.

// From the bottom of the bowl to its rim. All are pale enough for the paths to stand out.
const SHADES = [[255, 251, 224], [253, 226, 167], [196, 225, 190], [140, 200, 205], [134, 164, 214], [150, 132, 196]];
const DOTTED_STEPS = 60;
// A pointer that moves by fewer pixels than this has clicked.
const CLICK = 5;

function shade(share) {
  const place = share * (SHADES.length - 1);
  const low = Math.min(Math.floor(place), SHADES.length - 2);
  return SHADES[low].map((value, at) => value + (SHADES[low + 1][at] - value) * (place - low));
}

/** Catmull and Rom's weights at a share of a grid. They are exact for a quadratic cost. */
function cubic(share, lines) {
  if (!(share >= 0 && share <= 1)) return null;
  const first = Math.min(Math.floor(share * (lines - 1)), lines - 2);
  const t = share * (lines - 1) - first;
  const weights = [t * (t * (2 - t) - 1), t * t * (3 * t - 5) + 2, t * (t * (4 - 3 * t) + 1), t * t * (t - 1)];
  return { first, weights: weights.map((weight) => weight / 2) };
}

/** Which band of `levels` each pixel of a box is in, wherever this grid reaches. */
function fillBands(bands, width, height, box, grid, levels) {
  const [left, right, bottom, top] = grid.box;
  const size = grid.lines + 2;
  const columns = Array.from({ length: width }, (_, at) =>
    cubic((box[0] + ((at + 0.5) / width) * (box[1] - box[0]) - left) / (right - left), grid.lines));
  const row = new Float64Array(size);
  for (let down = 0; down < height; down++) {
    const up = cubic((box[3] - ((down + 0.5) / height) * (box[3] - box[2]) - bottom) / (top - bottom), grid.lines);
    if (!up) continue;
    row.fill(0);
    up.weights.forEach((weight, line) => {
      for (let at = 0; at < size; at++) row[at] += weight * grid.costs[(up.first + line) * size + at];
    });
    let band = 0;
    for (let across = 0; across < width; across++) {
      if (!columns[across]) continue;
      const { first, weights: w } = columns[across];
      const cost = w[0] * row[first] + w[1] * row[first + 1] + w[2] * row[first + 2] + w[3] * row[first + 3];
      while (band < levels.length && cost > levels[band]) band++;
      while (band > 0 && cost <= levels[band - 1]) band--;
      bands[down * width + across] = Number.isFinite(cost) ? band : -1;
    }
  }
}

function paintContours(canvas, box, grids) {
  const [{ width, height }, { levels }] = [canvas, grids.at(-1)];
  const bands = new Int8Array(width * height).fill(-1);
  for (const grid of grids) fillBands(bands, width, height, box, grid, levels);
  const colours = Array.from({ length: levels.length + 1 }, (_, band) => shade(band / (levels.length || 1)));
  const image = new ImageData(width, height);
  for (let at = 0; at < bands.length; at++) {
    const band = bands[at];
    if (band < 0) continue;
    const isEdge = (at % width && bands[at - 1] !== band) || (at >= width && bands[at - width] !== band);
    for (let part = 0; part < 3; part++) image.data[4 * at + part] = colours[band][part] * (isEdge ? 0.84 : 1);
    image.data[4 * at + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

class Landscape {
  constructor(page) {
    this.page = page;
    this.plot = new Plot("landscape",
      "The paths over the cost. Arrow keys move the start; with Shift, they pan. Plus and minus zoom.",
      () => page.redraw());
    this.contours = h("canvas");
    this.pointers = new Map();
    const button = (text, label, onclick) => h("button", { "aria-label": label, title: label, onclick }, text);
    this.plot.tools.append(
      button("+", "Zoom in", () => this.zoom(0.6)),
      button("−", "Zoom out", () => this.zoom(1 / 0.6)),
      button("Fit", "Fit the paths", () => this.fit()),
      button("Home", "Back to the first view", () => page.change({ view: null })));
    Object.assign(this.plot.canvas, {
      tabIndex: 0,
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: (event) => this.pointers.delete(event.pointerId),
      onkeydown: (event) => this.key(event),
    });
    this.plot.canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  get box() {
    return this.page.settings.view ?? this.page.part("scene").home;
  }

  look(view, isDone) {
    const isSane = [0, 2].every((at) => view[at + 1] - view[at] > 1e-11 * Math.abs(view[at]) + 1e-20);
    if (!isSane || !view.every((end) => Math.abs(end) < 1e29)) return;
    const digits = (at) => 5 + Math.log10(1 + Math.abs(view[at]) / (view[at | 1] - view[at & 2]));
    this.page.change({ view: view.map((end, at) => rounded(end, Math.ceil(digits(at)))) }, { isDone, isQuiet: true });
  }

  zoom(factor, about = null, shift = [0, 0], isDone = true) {
    const { box } = this;
    const centre = about ? [about.x, about.y] : [(box[0] + box[1]) / 2, (box[2] + box[3]) / 2];
    this.look(box.map((end, at) => centre[at >> 1] + (end - centre[at >> 1]) * factor + shift[at >> 1]), isDone);
  }

  fit() {
    const steady = this.page.runs().filter(({ run }) => run.status !== "diverged");
    const view = ["x", "y"].flatMap((axis, at) => {
      const values = steady.flatMap(({ run }) => Array.from(run[axis], (value) => value + run.origin[at]));
      const all = [...values, ...this.page.part("scene").optima.map((point) => point[at])].filter(Number.isFinite);
      const [low, high] = [Math.min(...all), Math.max(...all)];
      const room = 0.12 * (high - low) || (this.box[2 * at + 1] - this.box[2 * at]) / 2;
      return [low - room, high + room];
    });
    this.look(view, true);
  }

  moveStart(x, y) {
    if (!this.page.offer.isExport) this.page.change({ start: [rounded(x, 6), rounded(y, 6)] });
  }

  wheel(event) {
    // In a notebook the wheel scrolls the notebook, until the plot is clicked.
    const isMeant = this.page.connection.ownsWindow || event.ctrlKey || this.plot.canvas.matches(":focus");
    if (!isMeant || !this.plot.box || !this.plot.point(event).isInside) return;
    event.preventDefault();
    this.zoom(Math.exp(clamp(event.deltaY, -100, 100) / 400), this.plot.point(event));
  }

  press(event) {
    if (event.button || !this.plot.box || !this.plot.point(event).isInside) return;
    this.plot.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, event);
    this.isClick = this.pointers.size === 1;
  }

  move(event) {
    const last = this.pointers.get(event.pointerId);
    const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    if (!last || (this.isClick && apart(event, last) < CLICK)) return;
    this.isClick = false;
    this.plot.box = this.box;
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find((own) => own !== event);
    const [from, to] = [this.plot.point(last), this.plot.point(event)];
    if (other) this.zoom(apart(last, other) / (apart(event, other) || 1), this.plot.point(other), [0, 0], false);
    else this.zoom(1, null, [from.x - to.x, from.y - to.y], false);
  }

  release(event) {
    if (!this.pointers.delete(event.pointerId)) return;
    const { x, y } = this.plot.point(event);
    if (this.isClick) this.moveStart(x, y);
    else this.look(this.box, true);
  }

  key(event) {
    const way = ARROWS[event.key];
    const factor = { "+": 0.8, "=": 0.8, "-": 1.25 }[event.key];
    if (!this.plot.box || event.ctrlKey || event.metaKey || event.altKey || !(way || factor)) return;
    event.preventDefault();
    if (factor) return this.zoom(factor);
    const shift = way.map((sign, at) => (sign * (this.box[2 * at + 1] - this.box[2 * at])) / 25);
    if (event.shiftKey) return this.zoom(1, null, shift);
    const [x, y] = this.page.settings.start ?? this.page.part("scene").origin;
    this.moveStart(x + shift[0], y + shift[1]);
  }

  drawCost(scene) {
    const { plot, contours, page } = this;
    const grid = page.part("grid") ?? (this.last?.scene === scene ? this.last.grid : null);
    // While a point is dragged, the last bowl stands in for the next, and is pale.
    const stale = !grid && this.last?.scene.isCurve === scene.isCurve && page.settings.edits.length;
    if (grid) this.last = { scene, grid };
    if (!grid && !stale) return;
    const grids = [page.offer.wideGrid, this.last.grid].filter(Boolean);
    if (scene.isCurve) {
      for (const { box, lines, costs } of grids.slice(0, 1)) {
        const at = (index) => [box[0] + ((box[1] - box[0]) * (index - 1)) / (lines - 1), costs[index]];
        plot.line(costs.length, at, { colour: "#9684c4", width: 4 });
      }
      return;
    }
    const ratio = this.pointers.size ? 0.5 : Math.min(devicePixelRatio, 1.5);
    const size = [plot.frame.width, plot.frame.height].map((length) => Math.ceil(length * ratio));
    const inputs = [...size, ...this.box, ...grids];
    if (inputs.some((input, at) => input !== this.painted?.[at])) {
      [contours.width, contours.height] = size;
      paintContours(contours, this.box, grids);
      this.painted = inputs;
    }
    plot.context.globalAlpha = stale ? 0.5 : 1;
    plot.context.drawImage(contours, plot.frame.left, plot.frame.top, plot.frame.width, plot.frame.height);
    plot.context.globalAlpha = 1;
  }

  draw(scene) {
    const { plot, page } = this;
    plot.title.textContent = scene.parameters.length > 2 ? "Paths, seen in one plane" : "Paths over the cost";
    if (!plot.begin(this.box, scene.names)) return;
    this.drawCost(scene);
    // A diverging path sweeps the whole plot, so it goes underneath, and lets the contours through.
    const layer = ({ run, isFocus }) => (run.status === "diverged" ? -1 : Number(isFocus));
    const runs = page.runs().sort((one, other) => layer(one) - layer(other));
    const ends = [];
    for (const { run, colour, isFocus } of runs) {
      const at = (step) => [run.x[step] + run.origin[0], run.y[step] + run.origin[1]];
      const last = Math.min(page.step, run.x.length - 1);
      const style = run.status === "diverged" ? { width: 1.3, alpha: 0.6 } : { width: isFocus ? 2.2 : 1.5, halo: isFocus };
      plot.line(last + 1, at, { colour, ...style });
      for (let step = 1; step < Math.min(last, DOTTED_STEPS); step++) plot.dot(...at(step), 2.6, colour, null);
      ends.push([...at(last), 6, colour], [...at(0), 5, INK]);
    }
    for (const end of ends) plot.dot(...end);
    for (const optimum of scene.optima) plot.star(...optimum);
    plot.end();
  }
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
