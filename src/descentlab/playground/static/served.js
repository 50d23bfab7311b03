// The page from the server. It holds its own settings, so a lost link loses nothing.

let socket;
const page = new Page(document.body, {
  ownsWindow: true,
  send: (request) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(request)),
});

function connect() {
  socket = new WebSocket(`ws://${location.host}/ws`);
  socket.onopen = () => page.connection.send({ type: "hello" });
  socket.onmessage = (event) => page.receive(JSON.parse(event.data));
  socket.onclose = () => {
    page.lose();
    setTimeout(connect, 1000);
  };
}
connect();
