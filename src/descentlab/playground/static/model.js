// The model over its data: a line through points that can be moved, decision regions, or a cloud.

// How near a pointer must be to take hold of a point, in pixels.
const REACH = { mouse: 12, touch: 24 };

class ModelView {
  constructor(page) {
    this.page = page;
    this.plot = new Plot("model",
      "The model over the data. With one feature, Space picks the next point, and arrow keys move it.",
      () => page.redraw());
    this.regions = h("canvas");
    this.picked = null;
    Object.assign(this.plot.canvas, {
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => event.pointerId === this.held && this.drag(event, false),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => (this.held = null),
      onkeydown: (event) => this.key(event),
      onblur: () => { this.picked = null; page.redraw(); },
    });
  }

  get table() {
    return this.page.part("scene").table;
  }

  get isEditable() {
    return Boolean(this.plot.box) && this.table.kind === "line" && !this.page.offer.isExport;
  }

  /** With the edits, which hold y as the file has it. A class is drawn at its number. */
  points() {
    const { columns, target, classValues } = this.table;
    const points = Array.from(target, (y, at) => [columns[0][at], y]);
    for (const [at, x, y] of this.page.settings.edits) {
      points[Math.min(at, points.length)] = [x, classValues.length ? classValues.indexOf(y) : y];
    }
    return points;
  }

  put(index, x, y, isDone) {
    const { box, classValues } = this.table;
    const height = classValues.length ? classValues[clamp(Math.round(y), 0, 1)] : rounded(clamp(y, box[2], box[3]), 7);
    const edits = this.page.settings.edits.filter(([at]) => at !== index);
    edits.push([index, rounded(clamp(x, box[0], box[1]), 7), height]);
    this.page.change({ edits: edits.sort((one, other) => one[0] - other[0]) }, { isDone });
  }

  press(event) {
    if (event.button || !this.isEditable || !this.plot.point(event).isInside) return;
    const { x, y } = this.plot.point(event);
    const [across, down] = this.plot.pixel(x, y);
    const distances = this.points().map((point) => {
      const [left, top] = this.plot.pixel(...point);
      return Math.hypot(left - across, top - down);
    });
    const nearest = Math.min(...distances);
    const isNew = nearest > (REACH[event.pointerType] ?? REACH.touch);
    [this.picked, this.held, this.hasMoved] = [isNew ? distances.length : distances.indexOf(nearest), event.pointerId, false];
    this.plot.canvas.setPointerCapture(event.pointerId);
    if (isNew) this.drag(event, false);
    this.page.redraw();
  }

  drag(event, isDone) {
    const { x, y } = this.plot.point(event);
    this.hasMoved = true;
    this.put(this.picked, x, y, isDone);
  }

  release(event) {
    if (event.pointerId === this.held && this.hasMoved) this.drag(event, true);
    this.held = null;
  }

  key(event) {
    const way = ARROWS[event.key];
    if (!this.isEditable || !(way || event.key === " ")) return;
    event.preventDefault();
    const [points, { box, classes }] = [this.points(), this.table];
    if (!way || !points[this.picked]) {
      this.picked = ((this.picked ?? -1) + 1) % points.length;
      return this.page.redraw();
    }
    const [x, y] = points[this.picked];
    this.put(this.picked, x + (way[0] * (box[1] - box[0])) / 40, y + way[1] * (classes.length ? 1 : (box[3] - box[2]) / 40), true);
  }

  /** A run's model at the latest step that it was worked out for. */
  snapshot(slot) {
    const model = this.page.part(`model${slot}`);
    if (!model) return null;
    const [place, size] = [placeOf(model.steps, this.page.step), model.values.length / model.steps.length];
    return { step: model.steps[place], best: model.best, values: model.values.subarray(place * size, (place + 1) * size) };
  }

  draw({ table }) {
    const { plot, page } = this;
    plot.element.hidden = table.kind === "none";
    const labels = table.classes?.length && table.kind !== "regions" ? table.classes : null;
    if (plot.element.hidden || !plot.begin(table.box, table.names, { labels })) return;
    plot.canvas.tabIndex = this.isEditable ? 0 : -1;
    plot.canvas.classList.toggle("grips", this.isEditable);
    const focus = page.runs().find((own) => own.isFocus);
    const now = focus && this.snapshot(focus.slot);
    const name = { line: "The models", regions: "Decision regions", cloud: "Predictions" }[table.kind];
    const whose = focus && table.kind !== "line" ? ` of ${focus.run.optimizer}` : "";
    plot.title.textContent = `${name}${whose}${now ? ` at step ${now.step.toLocaleString("en")}` : ""}`;
    plot.tools.replaceChildren();
    if (table.kind === "line") this.drawLines(table);
    else if (table.kind === "regions") this.drawRegions(table, now);
    else this.drawCloud(table, now, focus);
    plot.end();
  }

  drawLines({ box }) {
    const { plot } = this;
    const points = this.points();
    const isFew = points.length < 100;
    for (const point of points) plot.dot(...point, isFew ? 5.5 : 2.5, isFew ? "#55606e" : "#55606e77", null);
    const draw = (values, style) => plot.line(values.length, (at) => [box[0] + ((box[1] - box[0]) * at) / (values.length - 1), values[at]], style);
    let best = null;
    for (const { slot, colour } of this.page.runs()) {
      const now = this.snapshot(slot);
      if (now) draw(now.values, { colour, width: 2.2 });
      best ??= now?.best;
    }
    if (best) draw(best, { colour: INK, width: 1.2, dash: [5, 5] });
    if (points[this.picked]) plot.dot(...points[this.picked], 8, "#ffd23f", INK);
  }

  /** Each byte is the likeliest class, and in its last five bits how sure that is. */
  drawRegions({ columns, target, classes }, now) {
    const { plot, regions } = this;
    const colours = [1, 0, 2, 3, 4, 5, 6, 7].map((at) => this.page.offer.colours[at]);
    if (now) {
      regions.width = regions.height = Math.sqrt(now.values.length);
      const image = new ImageData(regions.width, regions.height);
      const parts = colours.map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
      now.values.forEach((code, at) => image.data.set([...parts[code >> 5], code & 31 && 35 + 22 * Math.sqrt(code & 31)], 4 * at));
      regions.getContext("2d").putImageData(image, 0, 0);
      plot.context.drawImage(regions, plot.frame.left, plot.frame.top, plot.frame.width, plot.frame.height);
    }
    target.forEach((own, at) => plot.dot(columns[0][at], columns[1][at], 3, colours[own % 8]));
    plot.tools.append(...classes.slice(0, 8).map((name, at) => h("span", { class: "key", style: `--colour: ${colours[at]}` }, name)));
  }

  drawCloud({ box, target }, now, focus) {
    this.plot.line(2, (end) => [box[end], box[end]], { colour: INK, width: 1.2, dash: [5, 5] });
    now?.values.forEach((predicted, at) => this.plot.dot(predicted, target[at], 2, `${focus.colour}77`, null));
  }
}
