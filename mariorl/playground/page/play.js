// Playing a level with the keyboard. The server runs the game, and sends each frame with its sound.

import { $, answered, showError, stream } from "./page.js";

const PIXELS = 256 * 240, LEAD = 0.06; // seconds of sound in hand, so that it has no gaps
const BUTTONS = {
  KeyX: 1, Space: 1, KeyZ: 2, ShiftLeft: 2, ShiftRight: 2, ArrowUp: 16, ArrowDown: 32, ArrowLeft: 64, ArrowRight: 128,
};
const ENDINGS = { clear: "You cleared it", death: "Mario died", timeout: "The clock ran out" };
const HELP = "Arrows move, X or Space jumps, and Z or Shift runs. Enter starts again.";

// Resolves, once the dialog is closed, to a sentence on the last attempt that ended.
export async function play(text) {
  const rate = /^game: lost$/m.test(text) ? 60 : 50, held = new Set();
  const pen = $("screen").getContext("2d"), image = pen.createImageData(256, 240);
  const speaker = new AudioContext();
  let stop = () => {}, heardUntil = 0, verdict = "", frames = 0;
  image.data.fill(255);

  function buttons() { // a pad cannot press opposite directions
    const all = [...held].reduce((sum, key) => sum | BUTTONS[key], 0);
    return [48, 192].reduce((sum, pair) => ((sum & pair) === pair ? sum & ~pair : sum), all);
  }

  function show(frame) {
    if (frame.outcome) {
      verdict = `${ENDINGS[frame.outcome] ?? "It ended"} after ${(frame.frames / rate).toFixed(1)} seconds.`;
      $("play-note").textContent = `${verdict} Enter starts again.`;
      return stop();
    }
    const rgb = new Uint8Array(frame), samples = new Int16Array(frame, 3 * PIXELS);
    for (let byte = 0; byte < 3 * PIXELS; byte++) image.data[byte + ((byte / 3) | 0)] = rgb[byte];
    pen.putImageData(image, 0, 0);
    $("screen").dataset.pictures = ++frames;
    if (heardUntil > speaker.currentTime + 4 * LEAD) return;
    const buffer = speaker.createBuffer(1, samples.length, samples.length * rate);
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(speaker, { buffer });
    if (heardUntil < speaker.currentTime) heardUntil = speaker.currentTime + LEAD;
    source.connect(speaker.destination);
    source.start(heardUntil);
    heardUntil += buffer.duration;
  }

  function begin() {
    stop();
    $("play-note").textContent = HELP;
    stop = stream({ text }, rate, (send, waiting) => waiting < 3 && send(buttons()), show, (error) => {
      $("play-dialog").close();
      showError(error);
    });
  }

  $("screen").onkeydown = $("screen").onkeyup = (event) => {
    if (event.code === "Enter" && event.type === "keydown" && !event.repeat) begin();
    if (!BUTTONS[event.code]) return;
    held[event.type === "keydown" ? "add" : "delete"](event.code);
    event.preventDefault();
  };
  $("screen").onblur = () => held.clear();
  begin();
  await answered($("play-dialog"));
  stop();
  speaker.close();
  return verdict;
}
