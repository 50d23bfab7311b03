// The update rule, and under it the same with one step's numbers. Nothing is calculated here.

class WorkedStep {
  constructor(page) {
    this.page = page;
    this.title = h("h2");
    this.body = h("div", { class: "sums" });
    this.element = h("section", { class: "worked", "aria-label": "The step, worked out" }, this.title, this.body);
  }

  draw(scene) {
    const worked = this.page.part("worked");
    const focus = this.page.runs().find((own) => own.isFocus);
    this.body.classList.toggle("stale", !worked);
    if (focus && !worked) return;
    if (!worked?.lines) {
      this.title.textContent = "The step";
      return this.body.replaceChildren("It is worked out for gd, momentum, nesterov, adagrad, rmsprop and adam.");
    }
    const place = placeOf(worked.steps, this.page.step);
    const step = worked.steps[place];
    const others = scene.parameters.length > worked.count ? `, for ${worked.count} of the ${scene.parameters.length} parameters` : "";
    this.title.textContent = `Step ${step.toLocaleString("en")} of ${focus.run.optimizer}${others}`;
    const rule = worked.lines.map((line) => h("p", {}, line.replace(/[{}′]/g, "")));
    const sums = scene.parameters.slice(0, worked.count).map((name, at) => {
      const number = (symbol) => {
        if (symbol in worked.constants) return written(worked.constants[symbol], 9);
        return written({ α: worked.rates[place], t: step }[symbol] ?? worked.columns[symbol][place * worked.count + at]);
      };
      const operand = (_, symbol) => (/^−|e/.test(number(symbol)) ? `(${number(symbol)})` : number(symbol));
      const lines = worked.lines.map((line) =>
        h("p", {}, `${line.replace(/\{(.+?)\}/g, operand)} = `, h("b", {}, number(`${line[0]}′`))));
      return h("div", { class: "numbers" }, h("h3", {}, `${name}: g = ${number("g")}`), ...lines);
    });
    const legend = h("h3", {}, "The rule, where g is the gradient and α the rate");
    this.body.replaceChildren(h("div", { class: "rule" }, legend, ...rule), ...sums);
  }
}
