// The page in a notebook's cell.

export default {
  render({ model, el }) {
    const send = (request) => {
      try {
        model.send(request);
      } catch {
        const message = "The notebook's kernel has restarted or stopped. Run the cell again.";
        if (request.id) queueMicrotask(() => page.receive({ type: "error", id: request.id, message }));
      }
    };
    const page = new Page(el, { send });
    const receive = (message) => page.receive(JSON.parse(message));
    model.on("msg:custom", receive);
    // The notebook would take the arrow keys and Space for its own.
    page.element.addEventListener("keydown", (event) => event.stopPropagation());
    page.element.dataset.lmSuppressShortcuts = "true";
    page.connection.send({ type: "hello" });
    return () => model.off("msg:custom", receive);
  },
};
