// The screen that lists the runs, with what can be taken from each.

import { $, ask, describe, download, make, onPress, sentence } from "./page.js";

function entry([run, facts]) {
  const result = make("div", { role: "status" });
  const action = (label, waiting, work) =>
    onPress(make("button", { disabled: !facts.has_best }, label), async () => {
      result.replaceChildren(make("p", { className: "note" }, waiting));
      const shown = await work().finally(() => result.replaceChildren());
      result.append(...shown);
    });
  const link = (words, href, others) => make("p", {}, make("a", { href, ...others }, words));
  const watch = make("button", { disabled: !facts.stage }, "Watch");
  const about = facts.stage ? `${facts.stage}, from ${facts.obs}. ${describe(facts)}` : sentence(facts.failure);
  watch.onclick = () => {
    sessionStorage.run = run;
    location.hash = "learn";
  };
  return make("li", {}, make("div", { className: "bar" },
    make("div", { className: "gap", style: "min-width: 300px" }, make("b", {}, run), make("div", { className: "note" }, about)),
    watch,
    action("Report", "Measuring the agent and drawing its curves, which takes about half a minute.", async () => {
      const { address } = await ask("report", { run });
      return [link("Open the report", address, { target: "_blank" })];
    }),
    action("Download a clip", "Filming, which takes about half a minute.", async () => {
      const gif = $("gif").checked;
      const file = await ask("clip", { run, gif, trim: $("trim").checked, quickest: $("quickest").value });
      download(file);
      const film = gif ? make("img", { src: file.address, alt: "The clip" }) : make("video", { src: file.address, controls: true });
      return [link(file.name, file.address, { download: file.name }), film];
    }),
    action("Download the agent", "Packing the agent.", async () => {
      const file = await ask("agent", { run });
      download(file);
      const next = `Anyone who has mariorl can film it with: mariorl record ${file.name}`;
      return [link(file.name, file.address, { download: file.name }), make("p", { className: "note" }, next)];
    }),
  ), result);
}

export async function enter() {
  const { runs } = await ask("overview");
  $("no-runs").hidden = runs.length > 0;
  $("runs").replaceChildren(...runs.map(entry));
}
