// The settings in the page's address: those that differ from how it opens. Python checks them.

const TEXTS = ["problem", "formula", "scale", "loss", "schedule", "sampling", "lesson"];

function toLink(settings, opening) {
  const changed = Object.keys(opening).filter((name) => JSON.stringify(settings[name]) !== JSON.stringify(opening[name]));
  const text = (name) => (TEXTS.includes(name) ? (settings[name] ?? "") : JSON.stringify(settings[name]));
  return `#${new URLSearchParams(changed.map((name) => [name, text(name)]))}`;
}

/** Null if it cannot be read. */
function fromLink(link, opening) {
  const settings = { ...opening };
  try {
    for (const [name, text] of new URLSearchParams(link.slice(1))) {
      if (Object.hasOwn(opening, name)) settings[name] = TEXTS.includes(name) ? text || null : JSON.parse(text);
    }
  } catch {
    return null;
  }
  return settings;
}
