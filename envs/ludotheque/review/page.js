"use strict";
// Names and tags reach the page only as text nodes. Markup comes only from `forms`, whose labels
// the SVG painter has escaped.

const byId = (id) => document.getElementById(id);
const { forms, shapes, games, worst } = JSON.parse(byId("data").textContent);
const SIGNS = { inaccuracy: "?!", mistake: "?", blunder: "??" };
const GRAPH_MARGIN = { left: 24, right: 6, top: 7, bottom: 7 };

let game = null;
let at = 0; // moves played; the move shown is the next one
let graphScale = null;

// Building blocks

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS(byId("graph").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function listButton(className, onClick, ...children) {
  const button = make("button", className, ...children);
  button.addEventListener("click", onClick);
  return make("li", "", button);
}

function dot(seat) {
  const element = make("span", "dot");
  element.style.background = seat.colour;
  element.hidden = !seat.colour;
  return element;
}

const badge = (word) => make("span", `badge ${word}`, word);
const isMistake = (step) => step.verdict in SIGNS;
const signedMove = (step) => step.move + (SIGNS[step.verdict] ?? "");
const signed = (value) => (value <= -0.005 ? "−" : "+") + Math.abs(value).toFixed(2);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const lastStep = () => game.steps.length - 1;

function paint(id, runs = []) {
  let markup = "";
  for (let run = 0; run < runs.length; run += 2) {
    for (const [form, x, y] of shapes.slice(runs[run], runs[run] + runs[run + 1])) {
      markup += `<g transform="translate(${x} ${y})">${forms[form]}</g>`;
    }
  }
  byId(id).innerHTML = markup;
}

/** Marks one button of a list, and scrolls its box to it without moving the page. */
function choose(list, index, box) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const item = list.children[index];
  if (!item) return;
  item.firstChild.setAttribute("aria-current", "true");
  const into = (scrolled, start, size, room) =>
    Math.min(Math.max(scrolled, start + size + 40 - room), start - 40);
  box.scrollTop = into(box.scrollTop, item.offsetTop, item.offsetHeight, box.clientHeight);
  box.scrollLeft = into(box.scrollLeft, item.offsetLeft, item.offsetWidth, box.clientWidth);
}

// The graph

function drawGraph() {
  const { width, height } = byId("graph").getBoundingClientRect();
  const { left, right, top, bottom } = GRAPH_MARGIN;
  const isSolo = game.seats.length === 1;
  const lowest = isSolo && !game.steps.some((step) => step.value < 0) ? 0 : -1;
  const stride = (width - left - right) / Math.max(lastStep(), 1);
  const x = (index) => left + index * stride;
  const y = (value) => top + ((1 - Math.min(Math.max(value, lowest), 1)) / (1 - lowest)) * (height - top - bottom);
  graphScale = { x, indexAt: (across) => Math.round((across - left) / stride) };

  const points = (key) =>
    game.steps.flatMap((step, index) => (step[key] == null ? [] : [[x(index), y(step[key])]]));
  const judged = points("value");
  const believed = points("agentValue");
  const parts = [];
  for (let level = lowest; level <= 1; level++) {
    parts.push(makeSvg("path", { class: "grid", d: `M${left},${y(level)}H${width - right}` }));
    parts.push(makeSvg("text", { x: left - 6, y: y(level) + 4 }, ["−1", "0", "+1"][level + 1]));
  }
  if (judged.length) {
    const outline = [[judged[0][0], y(0)], ...judged, [judged.at(-1)[0], y(0)]];
    parts.push(makeSvg("polygon", { class: "area", points: outline.join(" ") }));
  }
  parts.push(makeSvg("polyline", { class: "by-agent", points: believed.join(" ") }));
  parts.push(makeSvg("polyline", { class: "by-judge", points: judged.join(" ") }));
  parts.push(makeSvg("line", { id: "cursor", y1: 0, y2: height }));
  game.steps.forEach((step, index) => {
    if (!isMistake(step) || step.value == null) return;
    const r = step.verdict === "blunder" ? 4.5 : 3.5;
    parts.push(makeSvg("circle", { class: step.verdict, cx: x(index), cy: y(step.value), r }));
  });
  byId("graph").replaceChildren(...parts);

  const agent = game.steps.find((step) => step.agentValue != null)?.agent;
  const isSolved = game.steps.every((step) => !step.verdict || step.solution);
  byId("legend").replaceChildren(
    make("span", "by-judge", `— ${isSolved ? "exact" : `judge: ${game.judge}`}`),
    agent ? make("span", "by-agent", `- - ${agent}`) : "",
  );
  placeCursor();
}

function placeCursor() {
  for (const end of ["x1", "x2"]) byId("cursor").setAttribute(end, graphScale.x(at));
}

function followPointer(event) {
  if (event.type === "pointermove" && !(event.buttons & 1)) return;
  showStep(graphScale.indexAt(event.clientX - byId("graph").getBoundingClientRect().left));
}

// One position

function resultText() {
  if (lastStep() < game.moves) return `The page keeps ${lastStep()} of its ${game.moves} moves`;
  const text = game.result.replace(/player_(\d+)/, (name, seat) => game.seats[seat]?.side ?? name);
  return text[0].toUpperCase() + text.slice(1);
}

function judgementText(step) {
  const side = game.seats[step.player].side;
  if (!step.verdict) return `The moves of ${side} are not judged on this page.`;
  const worth = step.solution ? `Solved: ${step.solution}` : `Worth ${signed(step.moverValue)}`;
  const cost = step.exact ? "exactly" : "about";
  if (step.verdict === "opening") return `${worth} for ${side}. Nobody chose this move.`;
  if (!step.loss) return `${worth} for ${side}.`;
  return `${worth} for ${side}. The move loses ${cost} ${step.loss.toFixed(2)}.`;
}

function showThoughts(step) {
  const isEnd = at === lastStep();
  const weights = (!isEnd && step.weights) || [];
  const played = [dot(game.seats[step.player]), make("span", "clipped", `${at + 1}. ${step.move}`)];
  byId("played").replaceChildren(
    ...(isEnd ? [resultText(), badge(game.outcome)] : played),
    !isEnd && step.verdict ? badge(step.verdict) : "",
  );
  byId("judgement").textContent = isEnd ? "" : judgementText(step);
  byId("line").replaceChildren();
  if (!isEnd && step.line) {
    const [best, ...rest] = step.line;
    const label = best === step.move ? "Line" : step.loss ? "Better" : "As good";
    const moves = rest.map((move) => make("span", "", move));
    byId("line").append(make("span", "dim", label), make("b", "", best), ...moves);
  }
  const value = step.moverAgentValue == null ? "" : `, and its value ${signed(step.moverAgentValue)}`;
  const title = `Weights of ${step.agent ?? "the judge"}${value}`;
  byId("weights-title").textContent = weights.length ? title : "";
  byId("weights").replaceChildren(
    ...weights.flatMap(([move, share]) => {
      const bar = make("span", "bar");
      bar.style.width = `${100 * share}%`;
      const name = make("span", move === step.move ? "clipped was-played" : "clipped", move);
      return [name, bar, make("span", "share", `${Math.round(100 * share)}%`)];
    }),
  );
}

/** The next mistake of this game, round to its start; -1 if it has none. */
function nextMistake() {
  const later = game.steps.findIndex((step, index) => index > at && isMistake(step));
  return later >= 0 ? later : game.steps.findIndex(isMistake);
}

function showStep(index) {
  at = Math.min(Math.max(index, 0), lastStep());
  const step = game.steps[at];
  paint("pieces", step.board);
  paint("verdict-marks", byId("show-verdict").checked ? step.verdictMarks : []);
  paint("weight-marks", byId("show-weights").checked ? step.weightMarks : []);
  [...byId("seats").children].forEach((seat, number) =>
    seat.classList.toggle("to-move", number === step.player && at < lastStep()),
  );
  byId("step").textContent = `${at} / ${lastStep()}`;
  byId("first").disabled = byId("back").disabled = at === 0;
  byId("next").disabled = byId("last").disabled = at === lastStep();
  byId("next-mistake").disabled = nextMistake() < 0;
  byId("position").value = step.position;
  byId("copy").textContent = "Copy position";
  byId("story").textContent = step.story;
  showThoughts(step);
  choose(byId("moves"), at, byId("move-list"));
  placeCursor();
}

// One game

function moveItem(step, index) {
  const item = listButton(
    step.verdict,
    () => showStep(index),
    make("span", "dim", index + 1),
    dot(game.seats[step.player]),
    make("span", "clipped", signedMove(step)),
  );
  item.title = [step.move, step.verdict].filter(Boolean).join(": ");
  return item;
}

function showGame(index, step = 0) {
  if (!games[index]) return;
  game = games[index];
  const [width, height] = game.size;
  const shown = game.seats[game.seat];
  byId("board").setAttribute("viewBox", `0 0 ${width} ${height}`);
  byId("board").style.setProperty("--aspect", width / height);
  byId("seats").replaceChildren(
    ...game.seats.map((seat) =>
      make("span", "", dot(seat), make("span", "clipped", seat.name), make("span", "dim", seat.side)),
    ),
  );
  byId("moves").replaceChildren(...game.steps.slice(0, -1).map(moveItem));
  byId("graph-title").textContent = `Value for ${shown.name} (${shown.side})`;
  const secrets = `${shown.side}'s view. In a copied position, what ${shown.side} cannot see is dealt afresh.`;
  const facts = [game.rules, ...game.tags.map(([name, value]) => `${name}: ${value}`)];
  byId("tags").textContent = [...facts, ...(game.hasSecrets ? [secrets] : [])].join(" · ");
  choose(byId("games"), index, byId("games"));
  drawGraph();
  showStep(step);
}

function gameItem(each, index) {
  const players = each.seats.map((seat) => seat.name).join(" v ");
  const item = listButton(
    "",
    () => showGame(index),
    make("span", "clipped", `Game ${each.number} · ${counted(each.moves, "move")}`),
    badge(each.outcome),
    make("span", "dim clipped", players),
  );
  item.title = `${players}: ${each.outcome} for ${each.seats[each.seat].name}`;
  return item;
}

function worstItem([index, moves]) {
  const { number, seats, steps } = games[index];
  const step = steps[moves];
  const open = () => {
    showGame(index, moves);
    byId("viewer").scrollIntoView({ block: "nearest" });
  };
  return listButton(
    "",
    open,
    make("span", "clipped", `${moves + 1}. ${signedMove(step)}`),
    make("span", `badge ${isMistake(step) ? step.verdict : "slight"}`, `−${step.loss.toFixed(2)}`),
    make("span", "dim clipped", `Game ${number} · ${seats[step.player].name}`),
  );
}

async function copyPosition() {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(byId("position").value);
  } catch {
    // A page that is served without HTTPS has no clipboard object.
    byId("position").select();
    isCopied = document.execCommand("copy");
  }
  byId("copy").textContent = isCopied ? "Copied" : "Press Ctrl-C";
}

// Wiring

const ACTIONS = {
  first: () => showStep(0),
  back: () => showStep(at - 1),
  next: () => showStep(at + 1),
  last: () => showStep(lastStep()),
  "next-mistake": () => nextMistake() >= 0 && showStep(nextMistake()),
  "show-weights": () => showStep(at),
  "show-verdict": () => showStep(at),
  copy: copyPosition,
};
const KEYS = {
  Home: ACTIONS.first,
  ArrowLeft: ACTIONS.back,
  ArrowRight: ACTIONS.next,
  End: ACTIONS.last,
  m: ACTIONS["next-mistake"],
  M: ACTIONS["next-mistake"],
  ArrowUp: () => showGame(games.indexOf(game) - 1),
  ArrowDown: () => showGame(games.indexOf(game) + 1),
};

for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
byId("graph").addEventListener("pointerdown", followPointer);
byId("graph").addEventListener("pointermove", followPointer);
byId("games").replaceChildren(...games.map(gameItem));
byId("worst").replaceChildren(...worst.map(worstItem));
byId("ranking").hidden = !worst.length;
showGame(0);
new ResizeObserver(drawGraph).observe(byId("graph-frame"));
