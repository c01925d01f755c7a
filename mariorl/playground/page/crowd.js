// A crowd of attempts, drawn from each game's sprites over a picture of the level.

import { $, ask, drawCross, ENDINGS, make, picture, showError, stream } from "./page.js";

const RATE = 25, HEIGHT = 208, GAP = 6, MARKS = 40, BEHIND = 0x20;
const PICTURES_PER_MAP = 5; // it is large, and a browser with no GPU draws it with the trainer's cores
let stop = () => {}, visit = 0, pictures = 0;

export function end() {
  visit++;
  stop();
}

export function clear() {
  for (const canvas of [$("close-up"), $("map")]) canvas.getContext("2d").reset();
  Object.assign($("close-up").style, { background: "#eef1f6" });
  $("map").hidden = true;
  $("crowd-note").textContent = $("failures").textContent = "";
}

// Draws the level from `left` on. Each game has enemies of its own, so only the leader's are solid.
function drawStretch(pen, scene, { sprites }, leader, left, width) {
  pen.drawImage(scene.backdrop, left, 0, width, HEIGHT, left, 0, width, HEIGHT);
  for (let index = sprites.length - 5; index >= 0; index -= 5) {
    if (sprites[index + 1] < left - 8 || sprites[index + 1] > left + width) continue;
    const [game, x, y, tile, attributes] = sprites.slice(index, index + 5);
    if (y < -8 || y > HEIGHT - 4) continue;
    pen.globalAlpha = game === leader ? 1 : 0.7;
    pen.globalCompositeOperation = attributes & BEHIND ? "destination-over" : "source-over";
    pen.drawImage(scene.sprites, 8 * tile, 8 * (4 * (attributes >> 6) + (attributes & 3)), 8, 8, x, y, 8, 8);
  }
  Object.assign(pen, { globalAlpha: 1, globalCompositeOperation: "source-over" });
}

function showFailures(marks) {
  const count = (ending) => marks.filter((mark) => mark.ending === ending).length;
  const kinds = Object.entries(ENDINGS).filter(([ending]) => count(ending));
  $("failures").replaceChildren(
    make("span", {}, `Of the last ${marks.length} attempts here, ${count("clear")} cleared.`),
    ...kinds.map(([ending, [color, words]]) =>
      make("span", {}, make("b", { style: `color: ${color}` }, "✖ "), `${count(ending)} ${words}`)),
  );
}

export async function show(run, level) {
  end();
  const own = visit, scene = await ask("scene", { run, level });
  for (const key of ["backdrop", "sprites"]) scene[key] = await picture(scene[key]);
  if (own !== visit) return;
  const [near, map] = [$("close-up"), $("map")], length = scene.backdrop.width;
  const rows = Math.ceil(length / ($("watching").clientWidth < 800 ? 1200 : 1800));
  Object.assign(map, { hidden: false, width: Math.max(Math.ceil(length / rows), 1000), height: rows * (HEIGHT + GAP) });
  near.style.background = map.style.background = scene.sky;
  let marks = [], leader = 0, camera = 0, step;

  function drawMap(now) {
    const pen = map.getContext("2d");
    pen.reset();
    for (let row = 0; row < rows; row++) {
      pen.setTransform(1, 0, 0, 1, -row * map.width, row * (HEIGHT + GAP));
      drawStretch(pen, scene, now, leader, row * map.width, map.width);
      for (const mark of marks) if (Math.floor(mark.x / map.width) === row) drawCross(pen, mark);
      Object.assign(pen, { fillStyle: "white" }).fillRect(row * map.width, HEIGHT, map.width, GAP);
    }
  }

  function draw(now) {
    const furthest = Math.max(...now.marios);
    if (now.marios[leader] < furthest - 96) leader = now.marios.indexOf(furthest);
    const aim = Math.max(Math.min(now.marios[leader] - near.width * 0.55, length - near.width), 0);
    camera = Math.abs(aim - camera) > near.width ? aim : camera + (aim - camera) / 4;
    const pen = near.getContext("2d");
    pen.reset();
    pen.translate(-Math.round(camera), 0);
    drawStretch(pen, scene, now, leader, Math.round(camera), near.width);
    if (now.ended.length) showFailures((marks = [...marks, ...now.ended].slice(-MARKS)));
    if (pictures % PICTURES_PER_MAP === 0) drawMap(now);
    near.dataset.pictures = ++pictures;
    if (step === now.step) return;
    step = now.step;
    $("crowd-note").textContent =
      `${now.marios.length} attempts, sped up, by the agent as it was at step ${step.toLocaleString("en")}.`;
  }

  const coming = [];
  function tick(send, waiting) {
    if (!waiting && coming.length < RATE / 3) send(0);
    if (coming.length) draw(coming.shift());
  }
  stop = stream({ run, level }, RATE, tick, (more) => coming.push(...more), showError);
}
