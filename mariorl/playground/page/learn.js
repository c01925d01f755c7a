// The screen on which a run is started and followed.

import * as crowd from "./crowd.js";
import { $, ask, describe, make, onPress, showError } from "./page.js";

let visit = 0; // counts the times that following has ended, so that late answers are dropped
let stopping; // the run that has been asked to stop
let wanted; // a level to train on as soon as the screen shows

function drawCurve({ training, evaluations, target }) {
  const pen = $("curve").getContext("2d"), last = Math.max(training.at(-1)?.[0] ?? 0, 100000);
  const at = ([step, rate]) => [80 + (1010 * step) / last, 460 - 440 * rate];
  pen.reset();
  Object.assign(pen, { font: "24px system-ui", fillStyle: "#59627a", strokeStyle: "#e0e4ec", lineWidth: 2 });
  pen.textAlign = "right";
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    const [x, y] = at([share * last, share]), steps = Math.round((share * last) / 1000).toLocaleString("en");
    pen.stroke(new Path2D(`M80 ${y}H1090`));
    pen.fillText(`${100 * share}%`, 70, y + 8);
    if (share) pen.fillText(`${steps}k${share === 1 ? " steps" : ""}`, x + 24, 500);
  }
  Object.assign(pen, { strokeStyle: "#1f6fd0", fillStyle: "#d9541e", lineWidth: 4, lineJoin: "round" });
  if (training.length) pen.stroke(new Path2D(`M${training.map(at).join("L")}`));
  for (const [x, y] of evaluations.map(at)) pen.fill(new Path2D(`M${x} ${y - 8}a8 8 0 1 0 .1 0`));
}

async function follow(run) {
  leave();
  const own = visit;
  let isShown = false, failure = null;
  sessionStorage.run = run;
  if (![...$("run").options].some(({ value }) => value === run)) $("run").prepend(new Option(run, run));
  $("run").value = run;
  $("watching").hidden = false;
  $("welcome").hidden = true;
  $("run-level").parentElement.hidden = true;
  $("state").textContent = "";
  crowd.clear();
  while (own === visit) {
    const began = performance.now(), progress = await ask("progress", { run });
    if (own !== visit) return;
    if (stopping === run && progress.state === "training") progress.state = "stopping";
    else stopping = undefined;
    if ($("state").textContent !== describe(progress)) drawCurve(progress);
    $("state").textContent = describe(progress);
    $("stop").disabled = !["starting", "training"].includes(progress.state);
    $("resume").disabled = progress.state !== "stopped";
    if (progress.failure && progress.failure !== failure) showError(progress.failure);
    failure = progress.failure;
    if (progress.step && !isShown) {
      isShown = true;
      $("run-level").replaceChildren(...progress.levels.map((name, index) => new Option(name, index)));
      $("run-level").parentElement.hidden = progress.levels.length < 2;
      crowd.show(run, 0).catch(showError);
    }
    // A long run's log takes a while to read, and that time is taken from training.
    const pause = Math.min(Math.max(20 * (performance.now() - began), 1000), 2500);
    await new Promise((resolve) => setTimeout(resolve, isShown ? pause : 300));
  }
}

export async function enter() {
  const { stages, levels, runs } = await ask("overview"), chosen = wanted ?? sessionStorage.stage;
  const groups = {
    "Super Mario Bros.": stages.filter((name) => name[0] !== "L"), "Your levels": levels,
    "The Lost Levels, its sequel": stages.filter((name) => name[0] === "L"),
    "Generated levels": [...Array(20).keys()].map((n) => `G${n}`),
  };
  $("stage").replaceChildren(...Object.entries(groups).filter(([, names]) => names.length).map(
    ([label, names]) => make("optgroup", { label }, ...names.map((name) => new Option(name, name))),
  ));
  if (Object.values(groups).flat().includes(chosen)) $("stage").value = chosen;
  $("run").replaceChildren(...runs.map(([name]) => new Option(name, name)));
  const last = runs.find(([name]) => name === sessionStorage.run) ?? runs[0];
  if (last) follow(last[0]).catch(showError);
  if (wanted) $("train").click();
  wanted = undefined;
}

export function leave() {
  visit++;
  crowd.end();
}

export function trainOn(level) {
  wanted = level;
  location.hash = "learn";
}

onPress($("train"), async () => {
  const stage = (sessionStorage.stage = $("stage").value);
  const { run } = await ask("train", { stage, obs: $("obs").value, warm: $("warm").checked });
  follow(run).catch(showError);
});
onPress($("stop"), async () => {
  $("state").textContent = describe({ state: "stopping" });
  const { is_gone } = await ask("stop", { run: (stopping = $("run").value) });
  if (is_gone) location.reload();
});
onPress($("resume"), () => ask("resume", { run: $("run").value }));
$("run").onchange = () => follow($("run").value).catch(showError);
$("run").onfocus = async () => { // a run may have been started in a terminal
  const known = [...$("run").options].map(({ value }) => value), { runs } = await ask("overview");
  $("run").append(...runs.filter(([name]) => !known.includes(name)).map(([name]) => new Option(name, name)));
};
$("run-level").onchange = () => crowd.show($("run").value, Number($("run-level").value)).catch(showError);
// Until there is a run to show, look out for one that a terminal starts.
setInterval(async () => {
  if (!$("watching").hidden || $("learn-screen").hidden || document.hidden) return;
  const { runs } = await ask("overview").catch(() => ({ runs: [] }));
  if (runs.length && $("watching").hidden) enter().catch(showError);
}, 2000);
