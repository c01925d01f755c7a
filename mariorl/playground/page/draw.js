// The screen on which a level is drawn, kept and tried.

import * as easel from "./easel.js";
import { trainOn } from "./learn.js";
import { changed, drafts, lengthen, level, markSaved, redo, remember, replace, text, undo } from "./level.js";
import { $, answered, ask, download, ENDINGS, make, onPress, showCommand, showError } from "./page.js";
import { play } from "./play.js";

const HEADER_LINES = 7, WORDS = { first: "Super Mario Bros.", lost: "The Lost Levels" };
const SETTINGS = {
  theme: ["ground", "cave", "castle", "water"],
  palette: ["day", "night", "snow", "snowy night", "grey", "mushroom"],
  scenery: ["hills", "none", "clouds", "fences", "wall", "sea"],
  enemies: ["normal", "hard"],
  game: ["first", "lost"],
};

function say(verdict, changes = []) {
  $("verdict").textContent = verdict;
  $("changes").replaceChildren(...changes.map((change) => make("li", {}, change)));
  if (verdict) $("verdict").scrollIntoView({ block: "nearest" });
}

function onceSaved(before, after = "") {
  const file = `${level.name.replace(/[^\p{L}\p{N}_/-]|\.txt$/gu, "")}.txt`;
  showCommand(`mariorl ${before} ${file}${after}`, level.filed === text() ? "" : ", once it is saved");
}

// An answer is dropped if the drawing has changed while it was worked out.
async function about(action, waiting) {
  const asked = text();
  say(waiting);
  const answer = await ask(action, { text: asked }).finally(() => say(""));
  return asked === text() && answer;
}

async function save() {
  const values = { name: level.name, text: text(), filed: level.filed ?? "" };
  let answer = await ask("save", values);
  if (answer.exists) {
    $("question").textContent = `${answer.exists} already holds something else. Replace it with this drawing?`;
    if (!(await answered($("replace-dialog")))) return say("Nothing was saved. Give the drawing another name.");
    answer = await ask("save", { ...values, replace: true });
  }
  markSaved(values.text);
  say(`Saved as ${answer.saved}.`);
  return answer.saved;
}

function use(opened, isWork) {
  const wasUnsaved = drafts().some((draft) => draft.text === text());
  replace(opened, isWork);
  easel.scrollTo(0);
  say(wasUnsaved ? "Your last drawing is not lost: Undo or Open brings it back." : "", opened?.changes);
}

onPress($("save"), save);
onPress($("new"), () => use());
onPress($("undo"), undo);
onPress($("redo"), redo);
onPress($("longer"), () => easel.scrollTo(16 * (lengthen() + 16)));
onPress($("generate"), async () => {
  use(await ask("generate"));
});
onPress($("paste"), async () => {
  if (!(await answered($("paste-dialog")))) return;
  use({ ...(await ask("paste", { text: $("pasted").value })), name: "pasted" }, true);
  $("pasted").value = "";
});
onPress($("open"), async () => {
  const { levels } = await ask("overview"), unsaved = drafts();
  const when = (time) => new Date(time).toLocaleString();
  const names = [...levels, ...unsaved.map(({ name, time }) => `${name} (not saved, ${when(time)})`)];
  if (!names.length) return say("This folder holds no level yet.");
  $("choices").replaceChildren(...names.map((name, index) => new Option(name, index, !index, !index)));
  if (!(await answered($("open-dialog")))) return;
  const index = $("choices").selectedIndex, draft = unsaved[index - levels.length];
  const opened = draft ?? (await ask("open_file", { name: levels[index] }));
  use(draft ?? { ...opened, name: levels[index], filed: opened.text });
});
$("choices").ondblclick = () => $("open-dialog").close("yes");

onPress($("check"), async () => {
  const found = await about("check", "Searching for a way through.");
  if (!found) return;
  const [x, y] = found.way.at(-1), seconds = (found.frames / (level.settings.game === "lost" ? 60 : 50)).toFixed(1);
  const changes = found.changes.map((change) => change.replace(/line (\d+)/, (_, line) => `row ${line - HEADER_LINES}`));
  await easel.show({ way: found.way, marks: found.beatable ? [] : [{ x, y, ending: "pit" }] });
  if (!found.beatable) easel.scrollTo(x);
  say(found.beatable
    ? `Yes. Search found a way that takes ${seconds} seconds. The yellow line shows it. No agent played that.`
    : `Search found no way past column ${Math.floor(x / 16) + 1}, though there may still be one.`, changes);
  onceSaved("level check");
});
onPress($("generalist"), async () => {
  const { marks } = await about("try_generalist", "The generalist is playing.");
  if (!marks) return;
  const count = (ending) => marks.filter((mark) => mark.ending === ending).length;
  const failures = Object.entries(ENDINGS).filter(([ending]) => count(ending));
  const how = failures.map(([ending, [, words]]) => `${words} in ${count(ending)}`).join(", ");
  const first = marks.find((mark) => mark.ending !== "clear" && "x" in mark);
  await easel.show({ marks });
  if (first) easel.scrollTo(first.x);
  say(`It cleared ${count("clear")} of ${marks.length} tries.${how && ` It ${how}. The crosses show where.`}`);
  onceSaved("eval --generalist --stage");
});
onPress($("play"), async () => {
  say(await play(text()));
  onceSaved("play --stage");
});
onPress($("train-drawing"), async () => {
  const saved = await save();
  if (saved) trainOn(saved);
});
onPress($("patch"), async () => {
  const file = await ask("patch", { text: text(), name: level.name });
  download(file);
  say(`${file.name} holds only your level. It applies to gym-super-mario-bros's ${file.applies_to}.`);
  onceSaved("level export", " --out level.ips");
});

$("settings").append(...Object.entries(SETTINGS).map(([key, values]) =>
  make("label", {}, `${key[0].toUpperCase()}${key.slice(1)} `, make("select", {
    id: key,
    onchange() {
      remember();
      level.settings[key] = this.value;
      changed();
    },
  }, ...values.map((value) => new Option(WORDS[value] ?? value, value))))));
$("name").onkeydown = (event) => {
  if (event.key === "Enter") $("save").click();
};
$("name").oninput = () => {
  level.name = $("name").value;
  changed();
};
addEventListener("keydown", (event) => {
  const isOurs = !$("draw-screen").hidden && !event.target.matches("textarea, #name");
  const work = { z: event.shiftKey ? redo : undo, y: redo, s: () => $("save").click() }[event.key.toLowerCase()];
  if (!isOurs || !work || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  work();
});

level.onChange = ({ canUndo, canRedo }) => {
  $("name").value = level.name;
  $("undo").disabled = !canUndo;
  $("redo").disabled = !canRedo;
  for (const key of Object.keys(SETTINGS)) $(key).value = level.settings[key];
  say("");
  easel.show().catch(showError);
};

export async function enter() {
  changed(false);
}
