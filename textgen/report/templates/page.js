// Drawing the report's sections from its data.
const data = JSON.parse(byId("data").textContent);
const ORANGE = "235, 110, 40", BLUE = "50, 120, 220", GREEN = "25, 150, 110";
const MEANINGS = {
  cell: ["Cell state", "This is what the unit remembers."],
  hidden: ["Hidden state", "This is what the unit remembers."],
  forget: ["Forget gate", "At 1 the unit keeps its old memory, and at 0 it wipes it."],
  input: ["Input gate", "At 1 the unit writes something new into its memory, and at 0 nothing."],
  output: ["Output gate", "At 1 the rest of the network sees the unit's memory, and at 0 it does not."],
  update: ["Update gate", "At 1 the unit keeps its old state, and at 0 it takes a new one."],
  reset: ["Reset gate", "At 1 the old state helps to shape the new one, and at 0 it is ignored."],
};
const DARKEST_BITS = 16, LITTLE_SAY = 0.01, MATTERS_BITS = 0.5, LISTED = 6;

const tint = (colour, strength) => `rgba(${colour}, ${0.8 * Math.min(1, strength)})`;
const visible = (token) => token.replaceAll(" ", "␣").replaceAll("\n", "↵") || "(a rare character)";
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const largest = (values) => [...values.keys()].sort((a, b) => values[b] - values[a]).slice(0, LISTED);

function addScale(after, low, high, colours) {
  const scale = Object.assign(document.createElement("p"), { className: "scale" });
  scale.append(low);
  element("i", "", scale).style.background = `linear-gradient(to right, ${colours.join()})`;
  scale.append(high);
  after.after(scale);
}

function shade(box, spans, colour, values, top, labels) {
  spans.forEach((span, index) => (span.style.background = tint(colour, values[index] / top)));
  addScale(box, ...labels, [tint(colour, 0), tint(colour, 1)]);
}

function listTokens(list, indices, bits, goTo) {
  for (const index of indices) {
    const button = element("button", "", list), token = data.tokens[index];
    element("bdi", token.trim() || visible(token), button);
    element("small", ` ${bits[index].toFixed(1)} bits`, button);
    button.addEventListener("click", () => goTo(index));
  }
}

function markLooks(spans, index) {
  for (const [place, share] of data.looks[index]) {
    if (share > data.looks[index][0][1] / 5) spans[place].classList.add("looked-at");
  }
}

function drawSurprise() {
  const inputs = data.inputs && writeTokens(byId("source"), data.inputs);
  const { spans, goTo } = interactiveText(byId("surprise"), data.tokens, (index, tip) => {
    if (inputs) markLooks(inputs, index);
    addRow(tip, visible(data.tokens[index]), `${data.bits[index].toFixed(2)} bits`);
    for (const [token, share] of data.guesses[index]) addRow(tip, visible(token), percent(share));
  });
  shade(byId("surprise"), spans, ORANGE, data.bits, DARKEST_BITS, ["0 bits", `${DARKEST_BITS} or more`]);
  listTokens(byId("surprising"), largest(data.bits), data.bits, goTo);
}

function explainSay(index) {
  const saved = data.saved[index], bits = `${Math.abs(saved).toFixed(1)} bits`;
  if (!data.looks[index].length) {
    return index <= data.nearest
      ? "It is too early in the text: there is nothing yet to look back at."
      : "Every earlier place would only have repeated a phrase, so none had a vote.";
  }
  if (saved >= MATTERS_BITS) return `The vote was for this token, and saved ${bits}.`;
  if (data.say[index] < LITTLE_SAY) return "The gate was almost shut: nothing earlier was enough like this place.";
  return saved < -0.05 ? `The vote was for other tokens, and cost ${bits}.` : "The vote changed little.";
}

// The place may have scrolled out of sight, so the pop-up quotes it.
function quotePlace(tip, place, hasHelped) {
  const quote = element("p", hasHelped ? "It found it here:" : "It looked most at:", tip), words = element("p", "", quote);
  const text = (from, to) => data.tokens.slice(Math.max(0, from), Math.max(0, to)).join("");
  words.dir = "auto";
  words.append((place > 40 || text(0, place).length > 40 ? "…" : "") + text(place - 40, place).slice(-40));
  element("mark", data.tokens[place].replace("\n", "↵"), words);
  words.append(`${text(place + 1, place + 25).slice(0, 24)}…`);
}

function drawLookingBack() {
  const { spans, goTo } = interactiveText(byId("attention"), data.tokens, (index, tip) => {
    addRow(tip, visible(data.tokens[index]), `attention had ${percent(data.say[index])} of the say`);
    const looks = data.say[index] < LITTLE_SAY && data.saved[index] < MATTERS_BITS ? [] : data.looks[index];
    for (const [place, share] of looks.slice(0, 4)) {
      addRow(tip, visible(data.tokens[place]), `${index - place} back, ${percent(share)} of the vote`);
    }
    element("p", explainSay(index), tip);
    if (!looks.length) return;
    markLooks(spans, index);
    quotePlace(tip, looks[0][0], data.tokens[looks[0][0]] === data.tokens[index]);
  });
  // A strong network leans on its attention lightly, so shades are relative to the most it did.
  const most = Math.max(0.05, ...data.say), heard = data.say.filter((say) => say >= LITTLE_SAY);
  shade(byId("attention"), spans, GREEN, data.say, most, ["no say", `${percent(most)} of the say`]);
  byId("how-often").textContent = `Here it had 1% or more of the say at ${heard.length} of ${spans.length} tokens.`;
  const mattered = largest(data.saved).filter((index) => data.saved[index] >= MATTERS_BITS);
  listTokens(byId("mattered"), mattered, data.saved, goTo);
  if (!mattered.length) byId("mattered").textContent = "Attention saved little here. Try a text in which a name comes again.";
  drawMap(most);
}

function drawMap(most) {
  const canvas = byId("map"), pen = canvas.getContext("2d"), count = data.tokens.length;
  const edge = 150, size = 810, side = size / count, dot = Math.max(side, 6);
  canvas.width = canvas.height = edge + size;
  pen.translate(edge, edge);
  Object.assign(pen, { font: "24px system-ui, sans-serif", textBaseline: "middle", fillStyle: "#5f6878" });
  const every = Math.ceil(count / 27); // as many labels as fit
  for (let index = 0; index < count; index += every) {
    const token = data.tokens[index], label = token.trim() || visible(token), middle = (index + 0.5) * side;
    pen.textAlign = "right";
    pen.fillText(label, -8, middle, edge - 8);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "left";
    pen.fillText(label, 8, middle, edge - 8);
    pen.restore();
  }
  pen.fillStyle = pen.strokeStyle = "#e8ebf0";
  pen.fill(new Path2D(`M0 0H${size}V${size}Z`));
  pen.strokeRect(0, 0, size, size);
  data.looks.forEach((looks, row) => {
    for (const [place, share] of looks) {
      pen.fillStyle = tint(GREEN, Math.sqrt((share * data.say[row]) / most));
      pen.fillRect(place * side, row * side, dot, dot);
    }
  });
  const colours = [0, 1, 2, 3, 4].map((step) => tint(GREEN, Math.sqrt(step / 4)));
  addScale(canvas.parentNode, "no say", `${percent(most)} of the say`, colours);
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
  const label = (token, x, y) => pen.fillText(visible(token), (x + 0.5) * wide, (y + 0.5) * high, wide);
  data.inputs.forEach((token, column) => label(token, column + 1, 0));
  data.tokens.forEach((token, row) => label(token, 0, row + 1));
  data.looks.forEach((looks, row) => {
    const shares = new Map(looks);
    data.inputs.forEach((_, column) => {
      pen.fillStyle = tint(GREEN, 0.06 + 0.94 * (shares.get(column) ?? 0));
      pen.fillRect((column + 1) * wide, (row + 1) * high, wide - 1, high - 1);
    });
  });
  addScale(canvas.parentNode, "no attention", "all of it", [tint(GREEN, 0.06), tint(GREEN, 1)]);
}

function unitValues(gate, rank) {
  gate.bytes ??= atob(gate.levels);
  const [low, high] = gate.ranges[rank], first = rank * data.tokens.length;
  return data.tokens.map((_, index) => low + ((high - low) * gate.bytes.charCodeAt(first + index)) / 255);
}

function drawUnit() {
  const layer = data.layers[byId("layer").selectedIndex];
  const rank = layer.units.findIndex(([unit]) => unit === Number(byId("unit").value));
  byId("gates").replaceChildren();
  for (const gate of layer.gates) {
    const values = unitValues(gate, rank);
    const section = element("section", "", byId("gates")), [title, meaning] = MEANINGS[gate.name];
    element("small", meaning, element("h3", `${title} `, section));
    const box = Object.assign(element("div", "", section), { className: "text", dir: "auto", tabIndex: 0 });
    box.dataset.gate = gate.name;
    const { spans } = interactiveText(box, data.tokens, (index, tip) =>
      addRow(tip, visible(data.tokens[index]), values[index].toFixed(2)),
    );
    if (title.endsWith("gate")) {
      shade(box, spans, GREEN, values, 1, ["0", "1"]);
      continue;
    }
    const top = Math.max(1, ...values.map(Math.abs));
    values.forEach((value, index) => (spans[index].style.background = tint(value < 0 ? BLUE : ORANGE, Math.abs(value) / top)));
    addScale(box, (-top).toFixed(1), top.toFixed(1), [tint(BLUE, 1), "white", tint(ORANGE, 1)]);
  }
}

function drawLayer() {
  const { units, size } = data.layers[byId("layer").selectedIndex];
  const inOrder = [...units].sort(([a], [b]) => a - b);
  byId("unit").replaceChildren(...inOrder.map(([unit, note]) => new Option(note ? `${unit}: ${note}` : unit, unit)));
  byId("unit").value = units[0][0];
  const telling = units.slice(0, LISTED).map(([unit]) => unit).join(", ");
  byId("shown").textContent =
    `The most telling units are ${telling}.` + (units.length < size ? ` The page holds ${units.length} of ${size}.` : "");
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
