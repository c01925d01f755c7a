// The drawing: the text of a level, its history, and its copies in the browser's storage.

export const ROWS = 13, MOST_COLUMNS = 400;
const FLOOR = 11, GOALS = "FAOV", DRAFT = "draft ";
const BLANK = [
  "format: 1", "game: first", "theme: ground", "palette: day", "scenery: hills", "enemies: normal", "",
  ...Array(FLOOR - 1).fill("-".repeat(42)), `--M${"-".repeat(38)}F`, "X".repeat(42), "X".repeat(42), "",
].join("\n");

// `filed` is the text as it was last opened or saved. A file that still holds that may be replaced.
export const level = { name: "", filed: undefined, settings: {}, rows: [], onChange() {} };
const past = [], future = [];
let draft; // its key. Each visit and each opened level has its own, so no tab overwrites another's.

export function text() {
  const header = Object.entries(level.settings).map(([key, value]) => `${key}: ${value}`);
  return [...header, "", ...level.rows.map((row) => row.join("")), ""].join("\n");
}

function set({ name, text, filed }) {
  const [header, grid] = text.split("\n\n");
  Object.assign(level, { name, filed });
  level.settings = Object.fromEntries(header.split("\n").map((line) => line.split(": ")));
  level.rows = grid.trimEnd().split("\n").map((row) => [...row]);
}

const copy = () => ({ name: level.name, text: text(), filed: level.filed });

// The drawings that no file holds, the newest first.
export function drafts() {
  return Object.keys(localStorage).filter((key) => key.startsWith(DRAFT))
    .map((key) => ({ key, ...JSON.parse(localStorage[key]) })).sort((a, b) => b.time - a.time);
}

export function changed(isWork = true) {
  sessionStorage.drawing = JSON.stringify(copy());
  if (isWork) {
    draft ??= DRAFT + crypto.randomUUID();
    localStorage[draft] = JSON.stringify({ ...copy(), time: Date.now() });
  }
  level.onChange({ canUndo: past.length > 0, canRedo: future.length > 0 });
}

export function markSaved(saved) {
  level.filed = saved;
  changed(false);
  for (const each of drafts()) if (each.text === saved) localStorage.removeItem(each.key);
}

// Call this before a change that one undo should take back.
export function remember() {
  past.push(copy());
  future.length = 0;
}

export function replace(opened = { name: "my-level", text: BLANK }, isWork = false) {
  remember();
  set(opened);
  draft = undefined;
  changed(isWork);
}

function step(from, to) {
  if (!from.length) return;
  to.push(copy());
  if (from.at(-1).name !== level.name) draft = undefined;
  set(from.pop());
  changed();
}
export const undo = () => step(past, future);
export const redo = () => step(future, past);

function erase(symbols) {
  level.rows = level.rows.map((row) => row.map((symbol) => (symbols.includes(symbol) ? "-" : symbol)));
}

// There is one start and one goal, and a pipe is two columns wide and reaches the ground.
export function paint(column, row, symbol) {
  const isPipe = "tT".includes(symbol), width = Math.min(column + 1 + isPipe, MOST_COLUMNS);
  if (symbol === "M" || GOALS.includes(symbol)) erase(symbol === "M" ? "M" : GOALS);
  for (const [index, cells] of level.rows.entries()) {
    while (cells.length < width && symbol !== "-") cells.push(index < FLOOR ? "-" : "X");
  }
  if (column >= level.rows[0].length) return;
  for (let y = row; isPipe && y < ROWS && (y === row || level.rows[y][column] === "-"); y++) {
    level.rows[y].fill("t", column, column + 2);
  }
  level.rows[symbol === "F" ? FLOOR - 1 : row][column] = symbol;
  changed();
}

// Adds a screen of flat ground before the goal, and returns its first column.
export function lengthen() {
  const width = level.rows[0].length, count = Math.min(16, MOST_COLUMNS - width);
  const goals = level.rows.map((row) => row.findIndex((symbol) => GOALS.includes(symbol)));
  const column = Math.min(width, ...goals.filter((index) => index >= 0));
  if (!count) throw new Error(`a level has up to ${MOST_COLUMNS} columns`);
  remember();
  level.rows.forEach((row, index) => row.splice(column, 0, ...(index < FLOOR ? "-" : "X").repeat(count)));
  changed();
  return column;
}

set(JSON.parse(sessionStorage.drawing ?? "null") ?? drafts()[0] ?? { name: "my-level", text: BLANK });
