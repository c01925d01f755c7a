// What the three screens share: asking the server, and telling the user.

export const $ = (id) => document.getElementById(id);
const GONE = "the playground does not answer: start it again, and open its new address";

// Text always becomes text nodes, so no name is ever read as markup.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/\.?$/, ".");
}

export function showError(error) {
  $("error").textContent = error ? sentence(error.message ?? error) : "";
}

export function showCommand(line, when = "") {
  $("command").firstElementChild.textContent = `The same in a terminal${when}:`;
  $("command").hidden = !line;
  $("command").lastElementChild.textContent = line;
}

export async function ask(action, values = {}) {
  const answer = await fetch(`api/${action}`, { method: "POST", body: JSON.stringify(values) })
    .then((response) => response.json())
    .catch(() => ({ error: GONE }));
  if (answer.error) throw new Error(answer.error);
  if (answer.command) showCommand(answer.command);
  return answer;
}

// The button keeps the keyboard's focus while it works, which a disabled one would lose.
export function onPress(button, work) {
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    showError();
    await Promise.resolve().then(work).catch(showError);
    button.ariaBusy = null;
  };
  return button;
}

export function answered(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export function download({ address, name }) {
  make("a", { href: address, download: name }).click();
}

export async function picture(address) {
  const image = make("img", { src: address });
  await image.decode();
  return createImageBitmap(image);
}

// Calls `tick` `rate` times a second while the page is in view, with a function that asks for more
// and the number of answers that are still to come. Returns a function that ends the stream.
export function stream(wanted, rate, tick, show, fail) {
  const socket = new WebSocket(new URL("stream", location.href.replace(/^http/, "ws")));
  let due = 0, waiting = 0, timer;
  const end = (error) => {
    socket.onclose = socket.onmessage = socket.onopen = null;
    socket.close();
    clearTimeout(timer);
    if (error) fail(error);
  };
  const send = (number) => {
    socket.send(number);
    waiting++;
  };
  const beat = () => {
    due = Math.max(due, performance.now() - 100) + 1000 / rate;
    timer = setTimeout(beat, due - performance.now());
    if (!document.hidden) tick(send, waiting);
  };
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    socket.send(JSON.stringify(wanted));
    beat();
  };
  socket.onmessage = ({ data }) => {
    const message = typeof data === "string" ? JSON.parse(data) : data;
    waiting--;
    if (message.error) end(message.error);
    else show(message);
  };
  socket.onclose = () => end(GONE);
  return end;
}

export const ENDINGS = {
  pit: ["#ff2d55", "fell"], hit: ["#ff4df0", "got hit"], stall: ["#ffe600", "got stuck"],
  loop: ["#7a3cff", "took a wrong turn"], timeout: ["#00e5ff", "ran out of time"], warp: ["#ffffff", "warped"],
};

export function drawCross(pen, { x, y, ending }) {
  if (x === undefined || !ENDINGS[ending]) return;
  y = Math.min(Math.max(y, 8), 200);
  const cross = new Path2D(`M${x - 5} ${y - 5}l10 10m0 -10l-10 10`);
  for (const [strokeStyle, lineWidth] of [["black", 5], [ENDINGS[ending][0], 2.5]]) {
    Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round" }).stroke(cross);
  }
}

export function describe({ state, step, seconds, target }) {
  const after = `after ${step?.toLocaleString("en")} steps and ${Math.round(seconds)} seconds`;
  if (state === "starting" || (state === "training" && !step)) {
    return "Getting ready. The first time on a computer, this takes a minute.";
  }
  return {
    stopping: "Saving, and stopping.",
    training: `Training, ${after}.`,
    stopped: `Stopped and saved ${after}.`,
    target: `Done: it clears at least ${Math.round(100 * target)}% of its tries, ${after}.`,
    failed: "This run has failed.",
  }[state] ?? `It used up its ${state}, ${after}.`;
}
