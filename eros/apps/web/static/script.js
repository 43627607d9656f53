// Every page works without this. It adds keys, and keeps the parts marked `data-live` fresh.
"use strict";

const pause = document.getElementById("pause");
const offline = document.getElementById("offline");

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  const box = document.getElementById("q");
  const step = { j: 1, k: -1 }[event.key];
  if (event.key === "/" && box) {
    event.preventDefault();
    box.focus();
    box.select();
  } else if (step) {
    const hits = [...document.querySelectorAll("a.hit")];
    hits[hits.indexOf(document.activeElement) + step]?.focus();
  }
});

// A part is left alone while someone has a link in it focused, or text in it selected.
function inUse(part) {
  const selection = getSelection();
  return part.contains(document.activeElement) || (!selection.isCollapsed && selection.containsNode(part, true));
}

async function refresh() {
  const reply = await fetch(location.href);
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const news = fresh.getElementById(part.id);
    if (news && !news.isEqualNode(part) && !inUse(part)) part.replaceWith(news);
  }
}

async function keepFresh() {
  let took = 0;
  while (document.querySelector("[data-live]")) {
    // A crawl so large that its figures are slow to count is asked less often.
    await new Promise((resume) => setTimeout(resume, 1000 + Math.min(4 * took, 30000)));
    if (document.hidden || pause?.ariaPressed === "true") continue;
    const began = performance.now();
    const failed = await refresh().then(() => false, () => true);
    took = performance.now() - began;
    if (offline) offline.hidden = !failed;
  }
}

if (pause) {
  pause.hidden = false;
  pause.addEventListener("click", () => (pause.ariaPressed = String(pause.ariaPressed !== "true")));
}
keepFresh();
