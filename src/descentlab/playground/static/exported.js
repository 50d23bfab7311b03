// The page as one file. In place of Python, it looks up the runs that were worked out beforehand.

const zipped = new Blob([bytesOf(document.getElementById("data").textContent)]);
const { offer, runs, parts } = await new Response(zipped.stream().pipeThrough(new DecompressionStream("gzip"))).json();

/** The keys of a frame; null if a link asks for what is not here. */
function keysFor(settings) {
  const { entries, focus, step, view } = settings;
  const isFree = (name) => ["entries", "focus", "step", "view"].includes(name);
  const isKept = Object.keys(settings).every((name) => isFree(name) || JSON.stringify(settings[name]) === JSON.stringify(offer.opening[name]));
  const isBox = view === null || (view.length === 4 && view.every?.(Number.isFinite) && view[0] < view[1] && view[2] < view[3]);
  const isStep = step === null || (Number.isInteger(step) && step >= 0);
  if (!(isKept && isBox && isStep && Number.isInteger(focus) && runs[focus] && entries?.length === offer.opening.entries.length)) return null;
  const keys = {};
  for (const slot of [...Object.keys(runs), focus]) {
    const entry = entries[slot];
    const found = runs[slot].find((own) => parts[own.keys[`run${slot}`]].sliders.every(
      ({ name, value }, at) => value === (at ? entry?.settings?.[name] : entry?.rate)));
    if (!found || entry.optimizer !== offer.opening.entries[slot].optimizer) return null;
    Object.assign(keys, found.keys);
  }
  return keys;
}

const page = new Page(document.body, {
  ownsWindow: true,
  async send({ id, settings, have }) {
    await null; // as from Python, the reply comes later
    const keys = keysFor(settings);
    if (!keys) return page.receive({ type: "error", id, message: "This file has no such run." });
    const wanted = Object.values(keys).filter((key) => !have.includes(key));
    page.receive({ type: "frame", id, keys, focus: settings.focus, parts: Object.fromEntries(wanted.map((key) => [key, parts[key]])) });
    page.receive({ type: "parts", id });
  },
});
page.receive({ type: "hello", offer });
