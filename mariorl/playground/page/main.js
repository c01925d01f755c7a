// Shows the screen that the address names.

import * as draw from "./draw.js";
import * as keep from "./keep.js";
import * as learn from "./learn.js";
import { $, showCommand, showError } from "./page.js";

const screens = { learn, draw, keep };

function route() {
  const shown = Object.keys(screens).find((name) => location.hash === `#${name}`) ?? "learn";
  for (const [name, screen] of Object.entries(screens)) {
    $(`${name}-screen`).hidden = name !== shown;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === shown ? "page" : null;
    if (name !== shown) screen.leave?.();
  }
  showError();
  showCommand("");
  screens[shown].enter().catch(showError);
}

addEventListener("hashchange", route);
route();
