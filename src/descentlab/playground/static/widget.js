// The page in a notebook's cell.

export default {
  render({ model, el }) {
    const page = new Page(el, { send: (request) => model.send(request) });
    const receive = (message) => page.receive(JSON.parse(message));
    model.on("msg:custom", receive);
    // The notebook would take the arrow keys and Space for its own.
    page.element.addEventListener("keydown", (event) => event.stopPropagation());
    page.element.dataset.lmSuppressShortcuts = "true";
    page.connection.send({ type: "hello" });
    return () => model.off("msg:custom", receive);
  },
};
