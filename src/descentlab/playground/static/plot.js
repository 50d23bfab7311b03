// A canvas with axes, and the few marks that the views draw on it.

const INK = "#1d2530";
const FAINT = "#5b6675";
const FONT = "13px system-ui, sans-serif";
// A canvas cannot draw to a point much further off than this many pixels.
const FAR = 2e4;

/** An element. Children that are strings become text, never markup. */
function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name in element && name !== "style") element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (value, digits) => Number(value.toPrecision(digits));

function written(value, digits = 6) {
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value < 0 ? "−∞" : "∞";
  const short = rounded(value, digits);
  const isPlain = short === 0 || (Math.abs(short) >= 1e-4 && Math.abs(short) < 1e7);
  return (isPlain ? String(short) : short.toExponential()).replace("+", "").replace(/^-/, "−");
}

/** The place of the last of some rising steps that is no later than `step`. */
const placeOf = (steps, step) => Math.max(steps.findLastIndex((own) => own <= step), 0);

function ticks(low, high, room, isLog) {
  if (isLog) {
    const [first, last] = [Math.ceil(Math.log10(low)), Math.floor(Math.log10(high))];
    const stride = Math.max(Math.ceil((last - first + 1) / room), 1);
    const powers = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    return powers.filter((power) => power % stride === 0).map((power) => 10 ** power);
  }
  const rough = (high - low) / room;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const stride = unit * [1, 2, 5, 10].find((size) => size * unit >= rough);
  const first = Math.ceil(low / stride);
  const count = Math.floor(high / stride) - first + 1;
  return Array.from({ length: count || 0 }, (_, at) => (first + at) * stride);
}

class Plot {
  constructor(name, description, onResize) {
    this.canvas = h("canvas", { role: "img", "aria-label": description });
    this.title = h("h2");
    this.tools = h("span", { class: "tools" });
    this.element = h("section", { class: `plot ${name}` },
      h("header", {}, this.title, this.tools), h("div", { class: "sheet" }, this.canvas));
    this.context = this.canvas.getContext("2d");
    new ResizeObserver(onResize).observe(this.canvas);
  }

  /** Clear it for a box of [left, right, bottom, top]. False if there is no room to draw. */
  begin(box, names, { isLog = false, labels = null } = {}) {
    const { canvas, context } = this;
    const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
    if (width < 90 || height < 40) return false;
    Object.assign(this, { box, names, isLog, labels, width, height });
    const size = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, width, height);
    this.frame = { left: 72, top: 6, width: width - 92, height: height - (names[0] ? 44 : 12) };
    context.save();
    context.beginPath();
    context.rect(this.frame.left, this.frame.top, this.frame.width, this.frame.height);
    context.clip();
    context.lineJoin = context.lineCap = "round";
    return true;
  }

  pixel(x, y) {
    const [[left, right, bottom, top], frame] = [this.box, this.frame];
    const up = this.isLog
      ? Math.log(Math.max(y, 1e-300) / bottom) / Math.log(top / bottom)
      : (y - bottom) / (top - bottom);
    return [frame.left + ((x - left) / (right - left)) * frame.width, frame.top + (1 - up) * frame.height];
  }

  /** Where a pointer is, in the data's units, and whether that is within the axes. */
  point(event) {
    const [corner, [left, right, bottom, top]] = [this.canvas.getBoundingClientRect(), this.box];
    const across = (event.clientX - corner.left - this.frame.left) / this.frame.width;
    const up = 1 - (event.clientY - corner.top - this.frame.top) / this.frame.height;
    const isInside = across >= 0 && across <= 1 && up >= 0 && up <= 1;
    return { x: left + across * (right - left), y: bottom + up * (top - bottom), isInside };
  }

  /** Through `at(0)` to `at(count − 1)`, with a break wherever that is no number. */
  line(count, at, { colour, width = 2, alpha = 1, dash = [], halo = false }) {
    const { context } = this;
    context.beginPath();
    let last = null;
    for (let index = 0; index < count; index++) {
      const [x, y] = this.pixel(...at(index));
      const distance = Math.max(Math.abs(x), Math.abs(y));
      if (!(distance < Infinity)) {
        last = null;
        continue;
      }
      const isFar = distance > FAR;
      if (!last || (isFar && last.isFar)) context.moveTo(...(isFar ? this.pulled(x, y, null) : [x, y]));
      else if (isFar) context.lineTo(...this.pulled(x, y, last));
      else if (Math.abs(x - last.x) + Math.abs(y - last.y) < 0.4 && index < count - 1) continue;
      else context.lineTo(x, y);
      last = { x, y, isFar };
    }
    context.setLineDash(dash);
    for (const [own, extra] of halo ? [["#fff", 2], [colour, 0]] : [[colour, 0]]) {
      Object.assign(context, { strokeStyle: own, lineWidth: width + extra, globalAlpha: extra ? 0.6 : alpha });
      context.stroke();
    }
    context.setLineDash([]);
    context.globalAlpha = 1;
  }

  /** A far point, brought nearer along its line from `origin`. */
  pulled(x, y, origin) {
    const from = origin ?? { x: this.width / 2, y: this.height / 2 };
    const share = FAR / Math.max(Math.abs(x - from.x), Math.abs(y - from.y));
    return [from.x + (x - from.x) * share, from.y + (y - from.y) * share];
  }

  dot(x, y, radius, colour, outline = "#fff") {
    const { context } = this;
    const [across, down] = this.pixel(x, y);
    if (!(Math.abs(across) < FAR && Math.abs(down) < FAR)) return;
    context.beginPath();
    context.arc(across, down, radius, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: colour, strokeStyle: outline ?? colour, lineWidth: 1 });
    context.fill();
    if (outline) context.stroke();
  }

  star(x, y) {
    const [{ context }, [across, down]] = [this, this.pixel(x, y)];
    context.beginPath();
    for (let corner = 0; corner < 10; corner++) {
      const [radius, angle] = [corner % 2 ? 4.5 : 11, (corner * Math.PI) / 5];
      context.lineTo(across + radius * Math.sin(angle), down - radius * Math.cos(angle));
    }
    context.closePath();
    Object.assign(context, { fillStyle: "#ffd23fdd", strokeStyle: INK, lineWidth: 1 });
    context.fill();
    context.stroke();
  }

  /** The axes, over whatever was drawn. */
  end() {
    const { context, frame, names, box } = this;
    context.restore();
    Object.assign(context, { font: FONT, fillStyle: FAINT, strokeStyle: "#b9c1cc", lineWidth: 1 });
    context.strokeRect(frame.left + 0.5, frame.top + 0.5, frame.width - 1, frame.height - 1);
    const bottom = frame.top + frame.height;
    Object.assign(context, { textAlign: "center", textBaseline: "top" });
    for (const x of names[0] ? ticks(box[0], box[1], frame.width / 90) : []) {
      context.fillText(written(x, 9), this.pixel(x, box[2])[0], bottom + 4);
    }
    Object.assign(context, { textAlign: "right", textBaseline: "middle" });
    const heights = this.labels?.map((_, at) => at) ?? ticks(box[2], box[3], frame.height / 42, this.isLog);
    for (const y of heights) {
      context.fillText(this.labels?.[y] ?? written(y, 9), frame.left - 4, this.pixel(box[0], y)[1], 46);
    }
    Object.assign(context, { textAlign: "center", fillStyle: INK });
    context.fillText(this.shortened(names[0], frame.width), frame.left + frame.width / 2, this.height - 9);
    context.save();
    context.translate(8, frame.top + frame.height / 2);
    context.rotate(-Math.PI / 2);
    context.fillText(this.shortened(names[1], this.height), 0, 0);
    context.restore();
  }

  /** Cut in the middle, since the end of a name such as column=level tells it from others. */
  shortened(name, room) {
    const letters = [...name];
    const most = Math.floor((letters.length * room) / this.context.measureText(name).width) - 1;
    if (!(most < letters.length - 1)) return name;
    return [...letters.slice(0, most / 3), "…", ...letters.slice((-2 * most) / 3)].join("");
  }
}
