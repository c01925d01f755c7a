// Showing the drawing in the game's graphics, and painting on it.

import { level, MOST_COLUMNS, paint, remember, ROWS } from "./level.js";
import { $, ask, drawCross, make, picture } from "./page.js";

const CELL = 16, ZOOM = 2, SPARE_COLUMNS = 8;
const BRUSHES = {
  Ground: {
    "-": "Eraser", X: "Ground", "#": "Block", D: "Used block", "%": "Treetop", "=": "Bridge", "~": "Lava or water",
    t: "Pipe", T: "Pipe with a plant", B: "Cannon", b: "Base of a cannon", J: "Spring",
  },
  Items: {
    S: "Brick", Q: "Block with a coin", "?": "Block with a power-up", o: "Coin", C: "Brick with coins",
    U: "Brick with a power-up", I: "Brick with a star", 2: "Hidden block",
  },
  "Start and goal": { M: "Start", F: "Flagpole", A: "Axe", O: "Pipe to walk into", V: "Pipe to go down" },
  Enemies: {
    g: "Goomba", k: "Green Koopa", r: "Red Koopa", z: "Buzzy Beetle", h: "Hammer Brother", K: "Hopping Paratroopa",
    R: "Paratroopa that flies up and down", P: "Paratroopa that flies to and fro", l: "Lakitu", q: "Blooper",
    c: "Slow fish", f: "Fast fish", p: "Lava bubble", 3: "Fire bar", 7: "Long fire bar", Z: "Bowser",
  },
  Lifts: {
    _: "Lift that goes to and fro", "/": "Lift that goes up and down", "^": "Rising lift", v: "Sinking lift",
    d: "Lift that falls under Mario", "}": "Lift that carries Mario", "&": "One of two balanced lifts",
  },
  Swarms: { j: "Leaping fish from here on", s: "Bullets from here on", w: "Flames from here on", ";": "End of a swarm" },
};
const NAMES = Object.assign({}, ...Object.values(BRUSHES));
const LETTERED = "CUIL?TVKRPf34567_/^vnud}&"; // these look like something else
const ARROWS = { "-": "⌫", _: "↔", "/": "↕", "^": "↑", v: "↓", d: "↯", "}": "→", "&": "⇅" };
const CAPTIONS = { 2: "hidden", A: "axe", O: "way in", p: "bubble", j: "fish", s: "bullets", w: "flames", ";": "end", b: "base" };
const canvas = $("drawing"), pen = canvas.getContext("2d"), cursor = { column: 8, row: 10 };
let art, looks, brush = "#", notes = {};

function drawSymbol(pen, symbol, x, y, part = symbol) {
  const box = art.boxes[part];
  if (box) pen.drawImage(art.picture, ...box.slice(0, 4), x - box[4], y - box[5], box[2], box[3]);
  if (box && !LETTERED.includes(symbol)) return;
  const size = box ? 8 : 14, [left, top] = [x + CELL - size - !box, y + CELL - size - !box];
  Object.assign(pen, { fillStyle: "#fffe" }).fillRect(left, top, size, size);
  Object.assign(pen, { fillStyle: "black", font: `bold ${size - 1}px monospace`, textAlign: "center" });
  pen.fillText(ARROWS[symbol] ?? symbol, left + size / 2, top + size * 0.8);
}

// Pipes and treetops take their shape from their neighbours.
function partAt(column, row) {
  const cells = level.rows[row], isPipe = (symbol) => symbol === "t" || symbol === "T";
  if (cells[column] === "%") {
    const [left, right] = [cells[column - 1] === "%", cells[column + 1] === "%"];
    return left === right ? "%" : left ? "% right" : "% left";
  }
  if (!isPipe(cells[column])) return cells[column];
  let first = column;
  while (isPipe(cells[first - 1])) first--;
  return `t${(column - first) % 2 ? " right" : ""}${isPipe(level.rows[row - 1]?.[column]) ? " under" : ""}`;
}

function draw() {
  if (!art) return;
  const width = level.rows[0].length;
  canvas.width = ZOOM * CELL * Math.min(Math.max(width + SPARE_COLUMNS, 46), MOST_COLUMNS);
  canvas.height = ZOOM * CELL * ROWS;
  Object.assign(pen, { imageSmoothingEnabled: false, fillStyle: "#8886" }).scale(ZOOM, ZOOM);
  pen.fillRect(width * CELL, 0, canvas.width, canvas.height);
  level.rows.forEach((cells, row) => cells.forEach((symbol, column) => {
    if (symbol !== "-") drawSymbol(pen, symbol, column * CELL, row * CELL, partAt(column, row));
  }));
  for (const [strokeStyle, lineWidth] of [["black", 3], ["#ffff00", 1.5]]) {
    Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" });
    if (notes.way) pen.stroke(new Path2D(`M${notes.way.join("L")}`));
    pen.strokeRect(cursor.column * CELL, cursor.row * CELL, CELL, CELL);
  }
  for (const mark of notes.marks ?? []) drawCross(pen, mark);
  const under = level.rows[cursor.row][cursor.column] ?? "-";
  $("where").textContent = `Column ${cursor.column + 1} of ${width}: ${under === "-" ? "sky" : NAMES[under] ?? under}.`;
}

export function scrollTo(x) {
  const easel = $("easel"), at = (x * ZOOM * canvas.clientWidth) / canvas.width;
  easel.scrollLeft = Math.min(Math.max(easel.scrollLeft, at + 120 - easel.clientWidth), at - 120);
}

// `shown` may have a `way` to draw as a line, and `marks` to draw as crosses.
export async function show(shown = {}) {
  const { theme, palette } = level.settings, own = `${theme} ${palette}`;
  notes = shown;
  draw();
  if (looks === own) return;
  looks = own;
  const found = await ask("brushes", { theme, palette }).catch((error) => {
    looks = undefined;
    throw error;
  });
  found.picture = await picture(found.picture);
  if (looks !== own) return;
  art = found;
  const sky = canvas.style.background = art.sky === "#000000" ? "#30343f" : art.sky; // black things must show
  for (const input of $("brushes").querySelectorAll("input")) {
    const pen = input.nextSibling.getContext("2d");
    pen.reset();
    Object.assign(pen, { imageSmoothingEnabled: false, fillStyle: sky }).scale(3, 3);
    pen.fillRect(0, 0, 24, 24);
    drawSymbol(pen, input.value, ...({ F: [4, 156], Z: [-2, 16] }[input.value] ?? [4, 7]));
    if (!CAPTIONS[input.value]) continue;
    Object.assign(pen, { fillStyle: "white", font: "bold 7px sans-serif", textAlign: "center" });
    pen.fillText(CAPTIONS[input.value], 12, 6.5, 23);
  }
  draw();
}

function choose(symbol) {
  brush = symbol;
  $("brush-name").textContent = `Brush: ${NAMES[symbol]}.`;
}

$("brushes").append(...Object.entries(BRUSHES).map(([group, names]) =>
  make("fieldset", {}, make("legend", {}, group), ...Object.entries(names).map(([value, name]) =>
    make("label", { title: name, onpointerenter: () => ($("where").textContent = `This one: ${name}.`) },
      make("input", { type: "radio", name: "brush", value, ariaLabel: name, checked: value === brush, onchange: () => choose(value) }),
      make("canvas", { width: 72, height: 72 }))))));
choose(brush);

function moveTo(column, row) {
  cursor.column = Math.min(Math.max(column, 0), canvas.width / ZOOM / CELL - 1);
  cursor.row = Math.min(Math.max(row, 0), ROWS - 1);
}

canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onpointerdown = canvas.onpointermove = (event) => {
  const size = canvas.clientHeight / ROWS, before = { ...cursor }, isPress = event.type === "pointerdown";
  moveTo(Math.floor(event.offsetX / size), Math.floor(event.offsetY / size));
  const [across, down] = [cursor.column - before.column, cursor.row - before.row];
  const steps = isPress ? 1 : Math.max(Math.abs(across), Math.abs(down)), symbol = event.buttons & 2 ? "-" : brush;
  if (isPress) {
    remember();
    canvas.setPointerCapture(event.pointerId);
  }
  const isPainting = isPress || (canvas.hasPointerCapture(event.pointerId) && !"tT".includes(symbol));
  for (let left = steps - 1; left >= 0 && isPainting; left--) { // a quick drag skips cells
    paint(cursor.column - Math.round((across * left) / steps), cursor.row - Math.round((down * left) / steps), symbol);
  }
  if (steps) draw();
};
canvas.onkeydown = (event) => {
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], PageUp: [-16, 0], PageDown: [16, 0] }[event.key];
  const symbol = { " ": brush, Enter: brush, Delete: "-", Backspace: "-" }[event.key] ?? (NAMES[event.key] && event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || !(move || symbol)) return;
  event.preventDefault();
  if (move) moveTo(cursor.column + move[0], cursor.row + move[1]);
  else {
    remember();
    paint(cursor.column, cursor.row, symbol);
  }
  draw();
  scrollTo(cursor.column * CELL);
};
