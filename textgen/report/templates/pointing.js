"use strict";
// Pointing at a token, by mouse, touch or keyboard, and the pop-up that tells about it.
// The model's text only ever goes into textContent or onto a canvas, never into markup.
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const MARGIN = 8; // pixels between the pop-up and the edge of the screen

function element(tag, text, parent) {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function addRow(tip, label, value) {
  const row = element("div", "", tip);
  element("bdi", label, row);
  element("span", value, row);
}

// Below the token if there is room, and otherwise above it.
function placeTip() {
  const tip = byId("tip"), span = document.querySelector(".current");
  if (!span) return;
  const { clientWidth, clientHeight } = document.documentElement;
  const token = span.getBoundingClientRect(), box = span.parentNode.getBoundingClientRect();
  tip.hidden = token.bottom < Math.max(0, box.top) || token.top > Math.min(clientHeight, box.bottom);
  const below = token.bottom + 6, lowest = clientHeight - MARGIN - tip.offsetHeight;
  tip.style.left = `${clamp(token.left, MARGIN, clientWidth - MARGIN - tip.offsetWidth)}px`;
  tip.style.top = `${clamp(below <= lowest ? below : token.top - 6 - tip.offsetHeight, MARGIN, lowest)}px`;
}

function clearMarks() {
  byId("tip").hidden = true;
  for (const span of document.querySelectorAll(".current, .looked-at")) {
    span.classList.remove("current", "looked-at");
  }
}

function writeTokens(box, tokens) {
  return tokens.map((token) => {
    const span = element("span", token, box);
    span.classList.toggle("line-end", token === "\n");
    return span;
  });
}

// The nearest token in the line above (step -1) or below (step 1).
function inNextLine(spans, index, step) {
  const place = (at) => spans[at].getClientRects()[0] ?? spans[at].getBoundingClientRect();
  const distance = (at) => Math.abs(place(at).left - place(index).left);
  const isLevel = (a, b) => Math.abs(place(a).top - place(b).top) < place(a).height / 2;
  let best = index;
  for (let at = index + step; spans[at]; at += step) {
    if (isLevel(at, index)) continue;
    if (best !== index && !isLevel(at, best)) break;
    if (best === index || distance(at) < distance(best)) best = at;
  }
  return best;
}

// Fill `box` with tokens. `describe` fills the pop-up for one. Returns them, and a way to go to one.
function interactiveText(box, tokens, describe) {
  const spans = writeTokens(box, tokens);
  let current = 0;
  const point = (index) => {
    current = clamp(index, 0, spans.length - 1);
    clearMarks();
    spans[current].classList.add("current");
    byId("tip").replaceChildren();
    describe(current, byId("tip"));
    placeTip();
  };
  const goTo = (index) => {
    box.focus({ preventScroll: true });
    spans[clamp(index, 0, spans.length - 1)].scrollIntoView({ block: "nearest" });
    point(index);
  };
  spans.forEach((span, index) => {
    // Not on entering, which also happens when a key scrolls the text under a resting mouse.
    span.addEventListener("mousemove", () => point(index));
    span.addEventListener("click", () => point(index));
  });
  box.addEventListener("focus", () => point(current));
  box.addEventListener("mouseleave", () => document.activeElement === box || clearMarks());
  box.addEventListener("blur", clearMarks);
  box.addEventListener("keydown", (event) => {
    const forwards = getComputedStyle(box).direction === "rtl" ? -1 : 1;
    const move = {
      ArrowRight: () => current + forwards,
      ArrowLeft: () => current - forwards,
      ArrowUp: () => inNextLine(spans, current, -1),
      ArrowDown: () => inNextLine(spans, current, 1),
      Home: () => 0,
      End: () => spans.length - 1,
    }[event.key];
    if (!move) return;
    event.preventDefault();
    goTo(move());
  });
  return { spans, goTo };
}

addEventListener("keydown", (event) => event.key === "Escape" && clearMarks());
addEventListener("click", (event) => event.target.closest(".text, button") || clearMarks());
addEventListener("scroll", placeTip, true);
addEventListener("resize", placeTip);
