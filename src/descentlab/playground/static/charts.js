// The gap or the cost against the step, with theory; and under it any schedule that is not flat.

const GAPS = [1e-16, 1e3];
// Noise keeps a run far above the tolerance, and its floor needs the room.
const NOISY_GAPS = [1e-8, 1e3];

/** Costs have no natural range, so they get that of the runs that did not diverge, if any. */
function costRange(runs) {
  const steady = runs.filter(({ run }) => run.status !== "diverged");
  const first = runs[0]?.run.curve[0] || 0;
  const low = Math.min(first, ...(steady.length ? steady : runs).map(({ run }) => run.curve.reduce((a, b) => (b < a && b > -Infinity ? b : a))));
  if (low >= 0 && first > 50 * low) return { ends: [Math.max(low / 2, first * 1e-16), 5 * first], isLog: true };
  const span = first - low || Math.abs(first) || 1;
  return { ends: [low - span / 12, first + span / 3], isLog: false };
}

class Progress {
  constructor(page) {
    this.page = page;
    this.plot = new Plot("curves", "How far each run has got at each step.", () => page.redraw());
    this.schedule = new Plot("schedule", "The share of the rate at each step.", () => page.redraw());
    this.plot.element.append(this.schedule.canvas.parentElement);
    this.schedule.canvas.parentElement.classList.add("strip");
  }

  draw(scene) {
    const [{ plot, page }, runs] = [this, this.page.runs()];
    const steps = runs.length ? runs[0].run.curve.length - 1 : page.settings.steps;
    const theories = runs.map(({ slot, colour }) => ({ ...page.part(`theory${slot}`), colour })).filter((own) => own.curve);
    const isExpected = Boolean(theories[0]?.isExpected);
    const band = isExpected ? " (bold: the mean of all runs)" : theories.length ? " (pale: theory)" : "";
    const isGap = scene.measure === "gap";
    plot.title.textContent = isGap ? `Gap to the optimum${band}` : "Cost (the minimum is unknown)";
    const { ends, isLog } = isGap ? { ends: (page.settings.batch_size ?? Infinity) < scene.rows ? NOISY_GAPS : GAPS, isLog: true } : costRange(runs);
    if (plot.begin([0, steps, ...ends], ["step", scene.measure], { isLog })) {
      const along = (curve) => (step) => [step, curve[step]];
      if (isGap) plot.line(2, (end) => [end * steps, page.offer.tolerance], { colour: FAINT, width: 1, dash: [2, 4] });
      // A noisy run would hide its mean, so that goes on top.
      const drawTheories = (style) => theories.forEach(({ curve, colour }) => plot.line(curve.length, along(curve), { colour, ...style }));
      if (!isExpected) drawTheories({ width: 8, alpha: 0.22 });
      for (const { run, colour } of runs) {
        const last = Math.min(page.step, steps);
        plot.line(last + 1, along(run.curve), isExpected ? { colour, width: 1, alpha: 0.4 } : { colour, width: 1.6 });
        plot.dot(last, run.curve[last], 4, colour);
      }
      if (isExpected) drawTheories({ width: 2.6, halo: true });
      plot.end();
    }
    this.drawSchedule(runs[0]?.run.shares, steps);
  }

  drawSchedule(shares, steps) {
    const plot = this.schedule;
    plot.canvas.parentElement.hidden = !shares;
    if (!shares || !plot.begin([0, steps, -0.1, 1.1], ["", "rate"], { labels: ["0", "peak"] })) return;
    const now = clamp(this.page.step, 1, steps);
    plot.line(steps, (at) => [at + 1, shares[at]], { colour: INK, width: 1.5 });
    plot.dot(now, shares[now - 1], 4, INK);
    plot.end();
  }
}
