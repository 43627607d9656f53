// Every page works without this. It adds keys, and keeps the parts marked `data-live` fresh.
"use strict";

const pause = document.getElementById("pause");
const offline = document.getElementById("offline");
const held = document.getElementById("held");
let isPaused = false;

// After Back, a browser would show what was last typed above the hits of the page's own query.
addEventListener("pageshow", () => document.querySelector("form.search")?.reset());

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
    const current = document.activeElement.closest(".hits li")?.querySelector("a.hit");
    hits[hits.indexOf(current) + step]?.focus();
  }
});

function isSelected(part) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(part, true);
}

// A link that has the focus keeps it.
function replace(part, news) {
  const focused = part.contains(document.activeElement) && document.activeElement.href;
  part.replaceWith(news);
  if (focused) [...news.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const reply = await fetch(location.href);
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  const parts = [...document.querySelectorAll("[data-live]")];
  if (held) held.hidden = !parts.some(isSelected);
  for (const part of parts) {
    const news = fresh.getElementById(part.id);
    if (news && !news.isEqualNode(part) && !isSelected(part)) replace(part, news);
  }
}

async function keepFresh() {
  let took = 0;
  while (document.querySelector("[data-live]")) {
    // A crawl so large that its figures are slow to count is asked less often.
    await new Promise((resume) => setTimeout(resume, 1000 + Math.min(4 * took, 30000)));
    if (document.hidden || isPaused) continue;
    const began = performance.now();
    const failed = await refresh().then(() => false, () => true);
    took = performance.now() - began;
    if (offline) {
      offline.hidden = !failed;
      document.getElementById("state").hidden = failed;
    }
  }
}

if (pause) {
  pause.hidden = false;
  pause.addEventListener("click", () => {
    isPaused = pause.classList.toggle("paused");
    pause.textContent = isPaused ? "Resume updates" : "Pause updates";
  });
}
keepFresh();
