"use strict";
// The model's text only ever goes into textContent or onto a canvas, never into markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const ORANGE = "235, 110, 40", BLUE = "50, 120, 220", GREEN = "25, 150, 110";
const MEANINGS = {
  cell: ["Cell state", "what the unit remembers; blue is negative"],
  hidden: ["Hidden state", "what the unit remembers; blue is negative"],
  forget: ["Forget gate", "dark keeps the old memory"],
  input: ["Input gate", "dark writes something new"],
  output: ["Output gate", "dark lets the memory out"],
  update: ["Update gate", "dark keeps the old state"],
  reset: ["Reset gate", "dark lets the old state shape the new"],
};

const tint = (colour, strength) => `rgba(${colour}, ${0.8 * Math.min(1, strength)})`;
const visible = (token) => token.replaceAll(" ", "␣").replaceAll("\n", "↵") || "(part of a character)";
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function element(tag, text, parent) {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function showTip(span, rows) {
  const tip = byId("tip"), box = span.getBoundingClientRect();
  tip.replaceChildren();
  for (const [label, value] of rows) {
    const row = element("div", "", tip);
    element("bdi", label, row);
    element("span", value, row);
  }
  tip.hidden = false;
  tip.style.left = `${scrollX + Math.max(0, Math.min(box.left, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${scrollY + box.bottom + 6}px`;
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

// Fill `box` with the text. `describe` gives the rows of the tip for the token pointed at.
function interactiveText(box, describe) {
  const spans = writeTokens(box, data.tokens);
  let current = 0;
  const point = (index) => {
    current = Math.max(0, Math.min(spans.length - 1, index));
    clearMarks();
    spans[current].classList.add("current");
    showTip(spans[current], describe(current));
  };
  spans.forEach((span, index) => span.addEventListener("mouseenter", () => point(index)));
  box.addEventListener("focus", () => point(current));
  box.addEventListener("mouseleave", clearMarks);
  box.addEventListener("blur", clearMarks);
  box.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = current + (getComputedStyle(box).direction === "rtl" ? -step : step);
    spans[next]?.scrollIntoView({ block: "nearest" });
    point(next);
  });
  return spans;
}

function markLooks(spans, index) {
  for (const [place, weight] of data.looks[index]) {
    if (weight > data.looks[index][0][1] / 5) spans[place].classList.add("looked-at");
  }
}

function drawSurprise() {
  const inputs = data.inputs && writeTokens(byId("source"), data.inputs);
  const spans = interactiveText(byId("surprise"), (index) => {
    if (inputs) markLooks(inputs, index);
    const guesses = data.guesses[index].map(([token, share]) => [visible(token), percent(share)]);
    return [[visible(data.tokens[index]), `${data.bits[index].toFixed(2)} bits`], ...guesses];
  });
  spans.forEach((span, index) => (span.style.background = tint(ORANGE, data.bits[index] / 16)));
}

function drawLookingBack() {
  const say = (index) => data.looks[index].reduce((sum, [, weight]) => sum + weight, 0);
  const spans = interactiveText(byId("attention"), (index) => {
    markLooks(spans, index);
    const rows = data.looks[index].map(([place, weight]) => [
      visible(data.tokens[place]),
      `${index - place} back, ${percent(weight)}`,
    ]);
    return [[visible(data.tokens[index]), rows.length ? "looked at" : "looked nowhere"], ...rows];
  });
  // A strong network leans on its attention lightly, so shades are relative to the most it did.
  const most = Math.max(0.05, ...spans.map((_, index) => say(index)));
  spans.forEach((span, index) => (span.style.background = tint(GREEN, say(index) / most)));
  const canvas = byId("map"), pen = canvas.getContext("2d");
  canvas.width = canvas.height = 800;
  const side = canvas.width / data.tokens.length, dot = Math.max(side, 6);
  pen.fillStyle = "#f1f3f6"; // the future, which it cannot see
  pen.fill(new Path2D("M0 0H800V800Z"));
  data.looks.forEach((looks, row) => {
    for (const [place, weight] of looks) {
      pen.fillStyle = tint(GREEN, 1.6 * Math.sqrt(weight / most));
      pen.fillRect(place * side, row * side, dot, dot);
    }
  });
}

function drawAlignment() {
  const canvas = byId("map"), pen = canvas.getContext("2d");
  const longest = Math.max(...[...data.inputs, ...data.tokens].map((token) => token.length));
  const wide = Math.min(60, 20 + 6 * longest), high = 26, scale = data.inputs.length > 100 ? 1 : 2;
  canvas.width = scale * wide * (data.inputs.length + 1);
  canvas.height = scale * high * (data.tokens.length + 1);
  canvas.style.width = `${canvas.width / scale}px`;
  pen.scale(scale, scale);
  Object.assign(pen, { font: "15px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  const label = (token, x, y) => pen.fillText(token && visible(token), (x + 0.5) * wide, (y + 0.5) * high, wide);
  data.inputs.forEach((token, column) => label(token, column + 1, 0));
  data.tokens.forEach((token, row) => label(token, 0, row + 1));
  data.looks.forEach((looks, row) => {
    const weights = new Map(looks);
    data.inputs.forEach((_, column) => {
      pen.fillStyle = tint(GREEN, 0.06 + 1.2 * (weights.get(column) ?? 0));
      pen.fillRect((column + 1) * wide, (row + 1) * high, wide - 1, high - 1);
    });
  });
}

function unitValues(gate, rank) {
  gate.bytes ??= atob(gate.levels);
  const [low, high] = gate.ranges[rank], first = rank * data.tokens.length;
  return data.tokens.map((_, index) => low + ((high - low) * gate.bytes.charCodeAt(first + index)) / 255);
}

function drawUnit() {
  byId("gates").replaceChildren();
  for (const gate of data.layers[byId("layer").selectedIndex].gates) {
    const values = unitValues(gate, byId("unit").selectedIndex);
    const section = element("section", "", byId("gates")), [title, meaning] = MEANINGS[gate.name];
    element("small", meaning, element("h3", `${title} `, section));
    const box = Object.assign(element("div", "", section), { className: "text", dir: "auto", tabIndex: 0 });
    box.dataset.gate = gate.name;
    const isState = title.endsWith("state"), top = Math.max(1, ...values.map(Math.abs));
    const spans = interactiveText(box, (index) => [[visible(data.tokens[index]), values[index].toFixed(2)]]);
    spans.forEach((span, index) => {
      const value = values[index];
      span.style.background = tint(isState ? (value < 0 ? BLUE : ORANGE) : GREEN, Math.abs(value) / top);
    });
  }
}

function drawLayer() {
  const layer = data.layers[byId("layer").selectedIndex], count = layer.units.length;
  byId("unit").replaceChildren(...layer.units.map(([unit, note]) => new Option(note ? `${unit}: ${note}` : unit, unit)));
  byId("shown").textContent =
    count < layer.size ? `The ${count} most telling of ${layer.size} units.` : "The most telling units come first.";
  drawUnit();
}

drawSurprise();
if (data.looks.length) (data.inputs ? drawAlignment : drawLookingBack)();
if (data.layers.length) {
  byId("layer").replaceChildren(...data.layers.map((_, index) => new Option(index + 1)));
  byId("layer").addEventListener("change", drawLayer);
  byId("unit").addEventListener("change", drawUnit);
  drawLayer();
}
