// The page: it holds the settings, asks Python for what they show, and plays that back.
//
// A connection has `send(request)`, and hands each reply to `receive`. Python's replies name the
// parts that make up a frame, and bring those that the page lacks.

const WELCOME = "Drag a rate and watch. Click the contours to move the start, drag them to pan, and scroll or pinch to zoom.";
// A request that takes longer than this many milliseconds is shown to be at work, and gives way.
const PATIENCE = 150;
const PLAY_SECONDS = 9;
const MAX_PARTS = 120;
const ARRAYS = { $f4: Float32Array, $f8: Float64Array, $u1: Uint8Array };

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function unpacked(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(unpacked);
  const [first] = Object.keys(value);
  if (Object.hasOwn(ARRAYS, first)) return new ARRAYS[first](bytesOf(value[first]).buffer);
  return Object.fromEntries(Object.entries(value).map(([name, own]) => [name, unpacked(own)]));
}

class Page {
  constructor(parent, connection) {
    this.connection = connection;
    this.element = h("div", { class: "dl" }, h("p", { class: "loading" }, "Loading the playground…"));
    this.element.page = this;
    parent.append(this.element);
    this.parts = new Map();
    // Several views of one widget share its messages.
    this.name = Math.random().toString(36).slice(2);
    this.count = 0;
  }

  part(name) {
    return this.parts.get(this.frame?.keys[name]);
  }

  runs() {
    const runs = this.offer.colours.map((colour, slot) => ({ slot, colour, run: this.part(`run${slot}`), isFocus: slot === this.frame.focus }));
    return runs.filter(({ run }) => run);
  }

  get step() {
    return Math.min(this.settings.step ?? Infinity, this.settings.steps);
  }

  build(offer) {
    Object.assign(this, { offer: unpacked(offer), settings: offer.current, drawn: offer.current });
    const button = (text, onclick, properties) => h("button", { onclick, ...properties }, text);
    this.controls = new Controls(this);
    this.views = [new Landscape(this), new Progress(this), new ModelView(this), new WorkedStep(this)];
    this.play = button("Play", () => this.setPlaying(!this.playing), { class: "primary" });
    this.scrub = h("input", {
      type: "range", min: 0, "aria-label": "Step",
      oninput: () => this.goTo(Number(this.scrub.value), false), onchange: () => this.remember(false),
    });
    this.stepText = h("span", { class: "count" });
    this.tune = button("Tune", () => this.request("tune"));
    const live = offer.isExport ? [] : [
      this.tune,
      button("Python", () => this.ask("The Python that repeats this screen", h("textarea", { readOnly: true, rows: 14, "aria-label": "Python", value: this.frame?.python ?? "" }))),
      button("Export", () => this.offerExport()),
    ];
    [this.hint, this.sentence, this.notes] = [h("p", { class: "hint" }), h("p", { class: "sentence", "aria-live": "polite" }), h("p", { class: "notes" })];
    this.alert = h("p", { class: "alert", role: "alert" });
    this.working = h("span", { class: "working", role: "status" });
    const [landscape, progress, model, worked] = this.views;
    this.element.replaceChildren(h("div", { class: "layout" },
      this.controls.element,
      h("div", { class: "top" }, this.hint, this.working, this.alert),
      landscape.plot.element,
      h("div", { class: "side" }, progress.plot.element, model.plot.element),
      h("div", { class: "transport" }, this.play, this.scrub, this.stepText, button("Reset", () => this.reset()), ...live),
      h("section", { class: "words", "aria-label": "What happened, and why" }, this.sentence, this.notes),
      worked.element));
    if (!this.connection.ownsWindow) return;
    addEventListener("popstate", () => this.follow());
    this.linked = fromLink(location.hash, offer.opening);
  }

  /** A link is not trusted, even to be shown in the controls, until it has been drawn. */
  follow() {
    clearTimeout(this.writing);
    cancelAnimationFrame(this.playing);
    [this.playing, this.unwritten, this.controls.shownFormula, this.alert.textContent] = [0, null, null, ""];
    this.setPlaying(false);
    this.linked = fromLink(location.hash, this.offer.opening);
    this.request("show");
  }

  change(changes, { isDone = true, isQuiet = false } = {}) {
    const [before, wasLinked] = [JSON.stringify(this.settings), this.linked];
    [this.settings, this.linked] = [{ ...this.settings, ...changes }, undefined];
    this.alert.textContent = "";
    // The address waits for the answer, so that a change that is refused leaves no trace in it.
    if (isDone) this.unwritten = { isNewEntry: !isQuiet || Boolean(this.unwritten?.isNewEntry) };
    if (wasLinked || JSON.stringify(this.settings) !== before || this.awaited?.type !== "show") this.request("show");
    this.redraw(true);
  }

  reset() {
    this.setPlaying(false);
    this.controls.shownFormula = null;
    const lesson = this.offer.isExport ? null : this.offer.lessons[this.settings.lesson];
    this.change(lesson?.settings ?? this.offer.opening);
  }

  /** Put the settings in the address. Browsers refuse to do that more than a few times a second. */
  remember(isNewEntry) {
    if (!this.connection.ownsWindow) return;
    const write = () => {
      const link = toLink(this.settings, this.offer.opening);
      if (link !== (location.hash || "#")) history[this.isNewEntry ? "pushState" : "replaceState"](null, "", link);
      [this.isNewEntry, this.writtenAt] = [false, performance.now()];
    };
    this.isNewEntry ||= isNewEntry;
    clearTimeout(this.writing);
    if (performance.now() - (this.writtenAt ?? -1e9) > 350) write();
    else this.writing = setTimeout(write, 200);
  }

  /** A fast drag sends only its latest place. Anything slower is cancelled by the next request. */
  request(type) {
    const { awaited } = this;
    this.isBehind = type === "show" && awaited?.type === "show" && !awaited.isSlow;
    if (this.isBehind) return;
    if (this.linked === null) this.alert.textContent = "That link could not be read.";
    const id = `${this.name} ${++this.count}`;
    const own = (this.awaited = this.latest = { id, type, settings: this.linked ?? this.settings, isLink: Boolean(this.linked) });
    const have = Object.values(this.frame?.keys ?? {}).filter((key) => this.parts.has(key));
    setTimeout(() => {
      own.isSlow = true;
      if (this.awaited === own && this.isBehind) this.request("show");
      this.showWork();
    }, PATIENCE);
    this.connection.send({ id, type, settings: own.settings, have });
  }

  showWork() {
    const words = { show: "Working…", tune: "Tuning…", export: "Working out every run…" };
    this.working.textContent = this.isLost ? "Reconnecting…" : this.awaited?.isSlow ? words[this.awaited.type] : "";
    this.element.setAttribute("aria-busy", Boolean(this.awaited));
  }

  lose() {
    this.isLost = true;
    if (this.offer) this.showWork();
  }

  receive(message) {
    if (message.type === "hello") {
      if (this.offer && !this.isLost) return;
      if (!this.offer) this.build(message.offer);
      [this.isLost, this.awaited] = [false, null];
      this.request("show");
    } else if (message.id === this.latest?.id) {
      for (const [key, part] of Object.entries(message.parts ?? {})) this.parts.set(key, unpacked(part));
      // The paths have come, but the rest of a frame is still on its way.
      if (message.type !== "frame") this.awaited = null;
      this[`on_${message.type}`]?.(message, this.latest);
      if (!this.awaited && this.isBehind) this.request("show");
      if (!this.awaited && this.unwritten) {
        this.remember(this.unwritten.isNewEntry);
        this.unwritten = null;
      }
    }
    if (!this.offer) return;
    this.showWork();
    this.redraw(true);
  }

  on_frame(message, request) {
    [this.frame, this.drawn] = [message, request.settings];
    if (request.isLink && this.linked) [this.settings, this.linked] = [request.settings, undefined];
    const used = new Set(Object.values(message.keys));
    for (const key of this.parts.keys()) {
      if (this.parts.size > MAX_PARTS && !used.has(key)) this.parts.delete(key);
    }
  }

  on_error({ message, position }, request) {
    if (this.isBehind) return;
    this.alert.textContent = `${request.isLink ? "That link cannot be shown." : "That change was not made."} ${message}`;
    const isSame = JSON.stringify(request.settings) === JSON.stringify(this.drawn);
    [this.settings, this.linked] = [{ ...this.drawn, step: this.settings.step }, undefined];
    if (position !== null && position !== undefined && !request.isLink) this.controls.pointAt(request.settings.formula, position);
    this.unwritten = { isNewEntry: false };
    if (!isSame) this.request("show");
  }

  on_tuned({ entries, kept }) {
    this.change({ entries });
    if (kept.length) this.alert.textContent = `Tuning found nothing better for ${kept.join(" or ")}.`;
  }

  on_file({ html }) {
    const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
    h("a", { href, download: "lesson.html" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    this.request("show"); // the export may have cancelled the advice
  }

  ask(title, content, action = null) {
    const close = () => dialog.close();
    const buttons = [h("button", { onclick: close }, action ? "Cancel" : "Close")];
    if (action) buttons.push(h("button", { class: "primary", onclick: () => { close(); action.run(); } }, action.text));
    const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, h("h2", {}, title), content, h("div", { class: "row" }, ...buttons));
    this.element.append(dialog);
    dialog.showModal();
  }

  offerExport() {
    const words = `It needs no Python and no network, and its rate and momentum sliders work. ${this.part("scene")?.holds ?? ""}`;
    this.ask("Export this screen as one file", h("p", {}, words), { text: "Write the file", run: () => this.request("export") });
  }

  /** The step is the page's own business: it has every step already. */
  goTo(step, isPlaying) {
    if (!isPlaying) this.setPlaying(false);
    this.settings = { ...this.settings, step: step >= this.settings.steps ? null : step };
    this.redraw();
  }

  setPlaying(isOn) {
    if (this.playing) this.remember(false);
    cancelAnimationFrame(this.playing);
    [this.playing, this.play.textContent] = [0, isOn ? "Pause" : "Play"];
    if (!isOn) return;
    // Evenly in the logarithm of the step: slowly at first, where most happens.
    let [place, then] = [Math.log(8 + (this.settings.step ?? 0)), performance.now()];
    const tick = () => {
      const now = performance.now();
      place += (Math.log(1 + this.settings.steps / 8) * (now - then)) / (1000 * PLAY_SECONDS);
      then = now;
      this.playing = requestAnimationFrame(tick);
      this.goTo(Math.max(Math.floor(Math.exp(place) - 8 + 1e-9), 0), true);
      if (this.settings.step === null) this.setPlaying(false);
    };
    tick();
  }

  redraw(hasChanged = false) {
    this.hasChanged ||= hasChanged;
    this.drawing ||= requestAnimationFrame(() => {
      this.drawing = 0;
      this.draw();
    });
  }

  draw() {
    const scene = this.part("scene");
    if (this.hasChanged) this.showSettings(scene);
    this.hasChanged = false;
    Object.assign(this.scrub, { max: this.settings.steps, value: this.step });
    this.stepText.textContent = `step ${this.step.toLocaleString("en")}`;
    if (scene) for (const view of this.views) view.draw(scene);
    this.element.dispatchEvent(new Event("drawn"));
  }

  showSettings(scene) {
    const put = (element, text) => element.textContent !== text && (element.textContent = text);
    this.controls.show();
    put(this.hint, this.offer.lessons[this.settings.lesson]?.hint ?? (this.offer.isExport ? "Drag a rate and watch, or press Play." : WELCOME));
    if (!scene) return;
    const focus = this.runs().find((own) => own.isFocus);
    put(this.sentence, focus ? `${focus.run.optimizer}: ${focus.run.outcome} ${this.part("advice")?.text ?? ""}` : "Choose an optimiser.");
    put(this.notes, scene.notes.join(" "));
    this.element.style.setProperty("--focus", focus?.colour ?? FAINT);
  }
}
