// The settings that all the contestants share, and each one's optimiser and sliders.

const labelled = (title, control, kind = "") => h("label", { class: kind }, h("span", {}, title), control);

/** `choices` are [value, text]. A value goes by its place, so it may be anything. */
class Choice {
  constructor(title, choices, onChange, kind) {
    this.select = h("select", { "aria-label": title, onchange: () => onChange(this.choices[this.select.selectedIndex][0]) });
    this.element = labelled(title, this.select, kind);
    this.offer(choices);
  }

  offer(choices) {
    if (JSON.stringify(choices) === JSON.stringify(this.choices)) return;
    this.choices = choices;
    this.select.replaceChildren(...choices.map(([, text]) => h("option", {}, text)));
  }

  show(value, isShown = true) {
    this.select.selectedIndex = this.choices.findIndex(([own]) => own === value);
    this.select.title = this.choices[this.select.selectedIndex]?.[1] ?? "";
    this.element.hidden = !isShown;
  }
}

const plainly = (values) => values.map((value) => [value, String(value)]);

/** It moves over a list of values, so that what it says is what runs. */
class Slider {
  constructor(onChange) {
    const changed = (isDone) => () => onChange(this.places[this.input.value], isDone);
    this.input = h("input", { type: "range", min: 0, oninput: changed(false), onchange: changed(true) });
    [this.name, this.value, this.remark] = [h("span"), h("b"), h("small")];
    this.element = h("label", { class: "slider" }, h("span", {}, this.name, " ", this.value, " ", this.remark), this.input);
  }

  show(name, label, value, places, limit = null) {
    if (!this.places?.includes(value) || String(places) !== this.offered) {
      this.places = [...new Set([...places, value])].sort((one, other) => one - other);
      this.offered = String(places);
    }
    Object.assign(this.input, { max: this.places.length - 1, value: this.places.indexOf(value) });
    this.input.setAttribute("aria-label", label);
    this.input.setAttribute("aria-valuetext", String(value));
    [this.name.textContent, this.value.textContent] = [name, written(value, 12)];
    this.remark.textContent = limit ? `stable below ${written(limit, 4)}` : "";
    const past = limit ? this.places.findIndex((own) => own >= limit) : -1;
    this.input.style.setProperty("--limit", past < 0 ? 2 : (past - 0.5) / (this.places.length - 1));
  }
}

class Contestant {
  constructor(page, slot) {
    Object.assign(this, { page, slot });
    const choices = [[null, "none"], ...plainly(page.offer.optimizer)];
    this.choice = new Choice(`Optimiser ${slot + 1}`, choices,
      (optimizer) => this.set(optimizer && { optimizer, rate: null, settings: {} }, true), "unnamed");
    this.choice.select.disabled = Boolean(page.offer.isExport);
    this.sliders = [0, 1, 2].map((at) => new Slider((value, isDone) => this.slide(at, value, isDone)));
    this.status = h("small");
    this.focus = h("button", { "aria-label": `Explain optimiser ${slot + 1}`, onclick: () => page.change({ focus: slot }, { isQuiet: true }) }, "Why");
    this.element = h("div", { class: "contestant", style: `--colour: ${page.offer.colours[slot]}` },
      h("div", { class: "row" }, this.choice.element, this.status, this.focus), ...this.sliders.map((own) => own.element));
  }

  get entry() {
    return this.page.settings.entries[this.slot];
  }

  set(entry, isDone) {
    const entries = this.page.settings.entries.map((own, at) => (at === this.slot ? entry : own));
    this.page.change({ entries, focus: this.slot }, { isDone });
  }

  slide(at, value, isDone) {
    const { entry } = this;
    this.set(at ? { ...entry, settings: { ...entry.settings, [this.names[at]]: value } } : { ...entry, rate: value }, isDone);
  }

  show() {
    const { page, entry, slot } = this;
    const drawn = page.part(`run${slot}`);
    const run = entry && drawn?.optimizer === entry.optimizer ? drawn : null;
    this.choice.show(entry?.optimizer ?? null);
    this.element.hidden = !entry && Boolean(page.offer.isExport);
    [this.status.textContent, this.focus.hidden] = [run?.status ?? "", !run];
    this.focus.setAttribute("aria-pressed", page.frame?.focus === slot);
    this.names = run?.sliders.map((own) => own.name);
    // The mark stays while the next one is on its way, unless the problem has changed.
    const [theory, scene] = [page.part(`theory${slot}`), page.part("scene")];
    if (theory || scene !== this.scene) [this.limit, this.scene] = [theory?.limit, scene];
    this.sliders.forEach((slider, at) => {
      const own = run?.sliders[at];
      slider.element.hidden = !own;
      const value = own && ((at ? entry.settings[own.name] : entry.rate) ?? own.value);
      if (own) slider.show(own.name, `${own.name} of optimiser ${slot + 1}`, value, own.places, at ? null : this.limit);
    });
  }
}

class Controls {
  constructor(page) {
    const { offer } = (this.page = page);
    const setting = (name, title, choices, others = () => ({})) =>
      new Choice(title, choices, (value) => page.change({ [name]: value, ...others() }));
    // On another bowl, the old start, view and rates would mean nothing.
    const fresh = () => ({
      start: null, view: null, step: null,
      entries: page.settings.entries.map((entry) => entry && { optimizer: entry.optimizer, rate: null, settings: {} }),
    });
    const another = () => ({ ...fresh(), scale: null, loss: null, edits: [], pair: null, batch_size: null, lesson: null });
    this.choices = {
      lesson: new Choice("Lesson", [[null, "Free play"], ...plainly(Object.keys(offer.lessons))],
        (name) => page.change(name ? offer.lessons[name].settings : { lesson: null })),
      problem: setting("problem", "Problem", plainly(offer.problem), another),
      loss: setting("loss", "Loss", plainly(offer.loss), () => ({ ...fresh(), pair: null })),
      scale: setting("scale", "Scaling", plainly(offer.scale), fresh),
      schedule: setting("schedule", "Schedule", plainly(offer.schedule)),
      batch_size: setting("batch_size", "Batch size", []),
      sampling: setting("sampling", "Sampling", plainly(offer.sampling)),
    };
    this.axes = ["Across", "Up"].map((title, axis) => new Choice(title, [], (value) => this.setAxis(axis, value), "wide"));
    this.formula = h("input", {
      type: "text", spellcheck: false, autocapitalize: "off", "aria-label": "Formula",
      onchange: () => page.change({ formula: this.formula.value, ...fresh() }),
    });
    this.formulaRow = labelled("Formula, then Enter", this.formula, "wide");
    this.steps = new Slider((steps, isDone) => page.change({ steps, step: null }, { isDone }));
    this.contestants = page.settings.entries.map((_, slot) => new Contestant(page, slot));
    const [lesson, problem, ...others] = Object.values(this.choices).map((own) => own.element);
    for (const wide of [lesson, problem, this.steps.element]) wide.classList.add("wide");
    const shared = h("fieldset", { class: "shared", disabled: Boolean(offer.isExport), "aria-label": "The problem" },
      lesson, problem, this.formulaRow, ...others, this.steps.element, ...this.axes.map((own) => own.element));
    this.element = h("aside", { class: "controls" }, h("h1", {}, "descentlab"), shared, ...this.contestants.map((own) => own.element));
  }

  /** The parameters along the axes; or null for each, where those are directions. */
  pair() {
    const scene = this.page.part("scene");
    const found = scene.names.map((name) => scene.parameters.indexOf(name));
    return this.page.settings.pair ?? (found.includes(-1) ? [null, null] : found);
  }

  setAxis(axis, value) {
    const other = [this.pair()[1 - axis], 0, 1].find((own) => own !== null && own !== value);
    this.page.change({ pair: value === null ? null : axis ? [other, value] : [value, other], start: null, view: null });
  }

  show() {
    const { settings, offer } = this.page;
    const scene = this.page.part("scene");
    const hasRows = scene?.rows > 1;
    const shown = {
      lesson: !offer.isExport, loss: scene?.canRemake, scale: scene?.canRemake,
      batch_size: hasRows, sampling: settings.batch_size !== null && settings.batch_size < scene?.rows,
    };
    const sizes = offer.batch_size.filter((size) => size < scene?.rows || size === settings.batch_size);
    this.choices.batch_size.offer([[null, "all rows"], ...sizes.map((size) => [size, size >= scene?.rows ? "all rows" : String(size)])]);
    for (const [name, choice] of Object.entries(this.choices)) {
      choice.show(settings[name] ?? scene?.options[name] ?? null, name in shown ? Boolean(shown[name]) : true);
    }
    this.formulaRow.hidden = settings.problem !== offer.formulaProblem;
    if (this.shownFormula !== settings.formula) this.formula.value = this.shownFormula = settings.formula;
    const budgets = [10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000, 3000, offer.maxSteps];
    this.steps.show("Steps", "Steps", settings.steps, budgets);
    this.axes.forEach((choice, axis) => {
      if (scene) choice.offer([[null, "chosen for you"], ...scene.parameters.map((name, at) => [at, name])]);
      choice.show(scene ? this.pair()[axis] : null, scene?.parameters.length > 2);
    });
    for (const contestant of this.contestants) contestant.show();
  }

  /** Keep what was typed, and put the caret on its fault. */
  pointAt(text, position) {
    [this.formula.value, this.shownFormula] = [text, this.page.settings.formula];
    this.formula.focus();
    this.formula.setSelectionRange(position, position + 1);
  }
}
