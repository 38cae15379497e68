// The review of some games. The address holds the place, as in #game=3&move=12.

const { games, worst } = data;
const board = new Board(byId("board"));
const SIGNS = { inaccuracy: "?!", mistake: "?", blunder: "??" };
const ENDINGS = { win: "won", loss: "lost", draw: "drew" };
const GRAPH_MARGIN = { left: 30, right: 6, top: 7, bottom: 7 };

let game = null;
let at = 0; // the number of moves played; the move that is shown is the next one
let graphSeat = 0;
let graphScale = null;
let savingPlace = null;

const listItem = (...settings) => make("li", "", button(...settings));
const isMistake = (step) => step.verdict in SIGNS;
const lastStep = () => game.steps.length - 1;
const isCut = () => lastStep() < game.moves;

/** Who the page follows in a game, and how that went. */
function outcomeOf({ seats, seat, outcome, paid }) {
  const { name, side } = seats[seat];
  const owner = seats.filter((each) => each.name === name).length > 1 ? side : name;
  return outcome === "unfinished" ? ["", outcome] : [owner, paid == null ? ENDINGS[outcome] : `got ${signed(paid)}`];
}

/** A long name is clipped, and never what became of it. */
function outcomeBadge(each) {
  const [owner, ending] = outcomeOf(each);
  return make("span", `badge ${each.outcome}`, owner && make("span", "clipped", owner), owner && " ", make("span", "", ending));
}

/** Marks one button of a list, and scrolls its box to it without moving the page. */
function choose(list, index, box) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const item = list.children[index];
  if (!item) return box.scrollTo(0, box.scrollHeight); // the position after the last move
  item.firstChild.setAttribute("aria-current", "true");
  box.scrollTop = Math.min(Math.max(box.scrollTop, item.offsetTop + item.offsetHeight + 40 - box.clientHeight), item.offsetTop - 40);
}

// The graph

/** The return that the graph's seat can expect at a step, by the judge's `curve` or the agent's. */
function heightOf(step, curve) {
  if (step.returns) return curve === "judged" ? step.returns[graphSeat] : null;
  if (step[curve] == null || step.player === graphSeat) return step[curve];
  return game.areOpposed && curve === "judged" ? -step[curve] : null;
}

function drawGraph() {
  const { width, height } = byId("graph").getBoundingClientRect();
  const { left, right, top, bottom } = GRAPH_MARGIN;
  const heights = game.steps.map((step) => heightOf(step, "judged") ?? 0);
  const highest = Math.max(game.scale, ...heights.map((value) => Math.ceil(Math.abs(value))));
  const lowest = game.seats.length === 1 && Math.min(...heights) >= 0 ? 0 : -highest;
  const stride = (width - left - right) / Math.max(lastStep(), 1);
  const x = (index) => left + index * stride;
  const share = (value) => Math.min(Math.max((highest - value) / (highest - lowest), 0), 1);
  const y = (value) => top + share(value) * (height - top - bottom);
  graphScale = { x, indexAt: (across) => Math.round((across - left) / stride) };

  const points = (curve) =>
    game.steps.flatMap((step, index) => (heightOf(step, curve) == null ? [] : [[x(index), y(heightOf(step, curve))]]));
  const judged = points("judged");
  const believed = points("believed");
  const parts = [];
  for (const level of new Set([lowest, 0, highest])) {
    const text = level.toLocaleString("en", { signDisplay: "exceptZero", notation: "compact" });
    parts.push(makeSvg("path", { class: "grid", d: `M${left},${y(level)}H${width - right}` }));
    parts.push(makeSvg("text", { x: left - 6, y: y(level) + 4 }, text));
  }
  if (judged.length) {
    const outline = [[judged[0][0], y(0)], ...judged, [judged.at(-1)[0], y(0)]];
    parts.push(makeSvg("polygon", { class: "area", points: outline.join(" ") }));
  }
  parts.push(makeSvg("polyline", { class: "by-agent", points: believed.join(" ") }));
  parts.push(makeSvg("polyline", { class: "by-judge", points: judged.join(" ") }));
  parts.push(makeSvg("line", { id: "cursor", y1: 0, y2: height }));
  game.steps.forEach((step, index) => {
    if (!isMistake(step) || heightOf(step, "judged") == null) return;
    const r = step.verdict === "blunder" ? 4.5 : 3.5;
    parts.push(makeSvg("circle", { class: step.verdict, cx: x(index), cy: y(heights[index]), r }));
  });
  byId("graph").replaceChildren(...parts);

  const agent = game.steps.find((step) => step.player === graphSeat && step.agent)?.agent;
  const isSolved = game.steps.every((step) => step.judged == null || step.solution);
  byId("graph-title").textContent = `Value for ${game.seats[graphSeat].side}`;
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

function judgementText(step) {
  const side = game.seats[step.player].side;
  if (!game.judge) return "";
  if (!step.verdict) return `The moves of ${side} are not judged on this page.`;
  const value = step.solution ? `Solved: ${step.solution}` : `Value ${signed(step.value)}`;
  const cost = step.exact ? "exactly" : "about";
  const drawn = step.verdict === "opening" ? " This opening move was drawn at random." : "";
  const loss = step.loss ? ` ${drawn ? "It" : "The move"} loses ${cost} ${step.loss.toFixed(2)}.` : "";
  return `${value} for ${side}.${drawn}${loss}`;
}

/** Shows the move of a `step` on the board and beside it. Its marks lie in the `store`. */
function showMove(step, store) {
  board.paint("played-marks", store, step.playedMarks);
  board.paint("better-marks", store, byId("show-better").checked ? step.betterMarks : []);
  board.paint("weight-marks", store, byId("show-weights").checked ? step.weightMarks : []);
  byId("story").textContent = step.story ?? "";
  byId("line").replaceChildren();
  if (step.words) {
    const verdict = step.verdict ? make("span", `badge ${step.verdict}`, step.verdict) : "";
    const title = make("span", "clipped", `${step.number} ${step.words}`);
    byId("played").replaceChildren(dot(game.seats[step.player]), title, verdict);
  } else {
    const result = isCut() ? `The page keeps ${lastStep()} of its ${game.moves} moves` : game.result;
    byId("played").replaceChildren(capitalised(result));
  }
  byId("judgement").textContent = step.words ? judgementText(step) : (game.steps[at].ending ?? "");
  if (step.line) {
    const [best, ...rest] = step.line;
    const label = best === step.words ? "Line" : step.loss ? "Better" : "As good";
    const moves = rest.map((move) => make("span", "", move));
    byId("line").append(make("span", "dim", label), make("b", "", best), ...moves);
  }
  const value = step.agent ? `, and its value ${signed(step.agentValue)}` : "";
  byId("weights-title").textContent = step.weights ? `Weights of ${step.agent ?? "the judge"}${value}` : "";
  showWeights(byId("weights"), step.weights ?? [], step.words);
}

/** The next mistake of this game, going round to its start; -1 if it has none. */
function nextMistake() {
  const later = game.steps.findIndex((step, index) => index > at && isMistake(step));
  return later >= 0 ? later : game.steps.findIndex(isMistake);
}

/** The costliest move, random or chosen, of the graph's seat or else of anybody; -1 if there is none. */
function worstMove() {
  const costly = game.steps.filter((step) => step.loss);
  const own = costly.filter((step) => step.player === graphSeat);
  return game.steps.indexOf((own.length ? own : costly).sort((a, b) => b.loss - a.loss)[0]);
}

function showStep(index) {
  at = Math.min(Math.max(index, 0), lastStep());
  const step = game.steps[at];
  board.paint("pieces", data, step.board);
  showMove(at === lastStep() ? {} : step, data);
  [...byId("seats").children].forEach((seat, number) =>
    seat.classList.toggle("to-move", number === step.player && at < lastStep()),
  );
  byId("step").textContent = `${at} / ${lastStep()}`;
  byId("first").disabled = byId("back").disabled = at === 0;
  byId("next").disabled = byId("last").disabled = at === lastStep();
  byId("next-mistake").disabled = nextMistake() < 0;
  byId("worst-move").disabled = worstMove() < 0;
  byId("position").value = step.position;
  byId("copying").hidden = !step.position;
  byId("copy").textContent = "Copy position";
  choose(byId("moves"), at, byId("move-list"));
  placeCursor();
  // Browsers limit how often the address may change, and a held key steps faster than that.
  // A frame in a notebook has no address of its own.
  clearTimeout(savingPlace);
  if (location.protocol !== "about:") savingPlace = setTimeout(() => history.replaceState(null, "", `#game=${game.number}&move=${at + 1}`), 100);
  document.dispatchEvent(new Event("step"));
}

// One game

function moveItem(step, index) {
  const label = moveLabel(step, game.seats[step.player], step.verdict === "opening" && step.loss ? ` −${step.loss.toFixed(2)}` : SIGNS[step.verdict]);
  const item = listItem(step.verdict, () => showStep(index), ...label);
  item.className = columnOf(step);
  item.title = [step.words, step.verdict].filter(Boolean).join(": ");
  return item;
}

function seatButton(seat, number) {
  const showCurve = () => {
    graphSeat = number;
    drawGraph();
  };
  const element = button("", showCurve, ...seatLabel(seat));
  element.title = `${seat.name}: show the value for ${seat.side}`;
  return element;
}

function showGame(index, step = 0) {
  if (!games[index]) return;
  game = games[index];
  graphSeat = game.seat;
  byId("missing").textContent = "";
  byId("current").hidden = false;
  byId("game-picker").selectedIndex = index;
  byId("values").hidden = !game.judge;
  byId("opening").textContent = game.lostByOpening ? `The random opening had already lost this game for ${game.seats[game.seat].side}.` : "";
  board.resize(game.size);
  byId("seats").replaceChildren(...game.seats.map(seatButton));
  byId("moves").replaceChildren(...game.steps.slice(0, -1).map(moveItem));
  const secrets = "A judged move is shown as its mover saw it. In a copied position, what the mover could not see is dealt afresh.";
  const facts = [game.rules, ...game.tags.map(([name, value]) => `${name}: ${value}`)];
  byId("tags").textContent = [...facts, ...(game.hasSecrets ? [secrets] : [])].join(" · ");
  choose(byId("games"), index, byId("games"));
  drawGraph();
  showStep(step);
}

function showPlaceInAddress() {
  const place = new URLSearchParams(location.hash.slice(1));
  const index = place.has("game") ? games.findIndex((each) => String(each.number) === place.get("game")) : 0;
  showGame(Math.max(index, 0), (parseInt(place.get("move"), 10) || 1) - 1);
  clearTimeout(savingPlace); // the address has it already, and writing it back could undo the next link
  if (index >= 0) return;
  byId("missing").textContent = `The link names game ${place.get("game")}, which this page does not hold. Choose one of its games.`;
  byId("current").hidden = true;
  byId("choice").hidden = false;
  byId("games").querySelector("[aria-current]").removeAttribute("aria-current");
}

/** For a list that may lie below the board. */
function goTo(index, step) {
  showGame(index, step);
  byId("board").scrollIntoView({ block: "nearest" });
}

function gameItem(each, index) {
  return listItem(
    "",
    () => goTo(index),
    make("span", "clipped", `Game ${each.number} · ${counted(each.moves, "move")}`),
    make("span", "dim clipped", each.pairing),
    outcomeBadge(each),
    each.lostByOpening ? make("span", "dim clipped", "lost in the random opening") : "",
  );
}

function worstItem([index, moves]) {
  const { number, seats, steps } = games[index];
  const step = steps[moves];
  return listItem(
    "",
    () => goTo(index, moves),
    make("span", "clipped", `${step.number} ${step.words}${SIGNS[step.verdict] ?? ""}`),
    make("span", `badge ${isMistake(step) ? step.verdict : "slight"}`, `−${step.loss.toFixed(2)}`),
    make("span", "dim clipped", `Game ${number} · ${seats[step.player].side} · ${seats[step.player].name}`),
  );
}

// Wiring

const ACTIONS = {
  first: () => showStep(0),
  back: () => showStep(at - 1),
  next: () => showStep(at + 1),
  last: () => showStep(lastStep()),
  "next-mistake": () => nextMistake() >= 0 && showStep(nextMistake()),
  "worst-move": () => worstMove() >= 0 && showStep(worstMove()),
  "show-weights": () => showStep(at),
  "show-better": () => showStep(at),
  copy: () => copyFrom(byId("position"), byId("copy")),
};
const KEYS = {
  home: ACTIONS.first,
  arrowleft: ACTIONS.back,
  arrowright: ACTIONS.next,
  end: ACTIONS.last,
  m: ACTIONS["next-mistake"],
  w: ACTIONS["worst-move"],
  arrowup: () => showGame(games.indexOf(game) - 1),
  arrowdown: () => showGame(games.indexOf(game) + 1),
};

for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.altKey || event.ctrlKey || event.metaKey || event.defaultPrevented || event.target.matches("select, [type=search]") || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key]();
});
byId("graph").addEventListener("pointerdown", followPointer);
byId("graph").addEventListener("pointermove", followPointer);
byId("games").replaceChildren(...games.map(gameItem));
byId("worst").replaceChildren(...worst.map(worstItem));
byId("no-worst").textContent = worst.length ? "" : "No move lost anything.";
for (const id of ["ranking", "next-mistake", "worst-move", "key", "verdict-keys"]) byId(id).hidden = !games[0].judge;
if (!games[0].judge) byId("thoughts").style.minHeight = "72px";
byId("game-picker").replaceChildren(...games.map((each) => new Option(`Game ${each.number}: ${outcomeOf(each).join(" ")} · ${each.pairing}`)));
byId("game-picker").addEventListener("change", (event) => showGame(event.target.selectedIndex));
byId("choice").hidden = byId("game-picker").hidden = games.length === 1 && !byId("notice").textContent;
addEventListener("hashchange", showPlaceInAddress);
showPlaceInAddress();

const main = document.querySelector("main");
const measureAbove = () => main.style.setProperty("--above", `${main.offsetTop}px`);
measureAbove();
// The board and its buttons belong on the first screen.
const lowest = Math.max(...["board", "controls", "key"].map((id) => byId(id).getBoundingClientRect().bottom + scrollY));
if (lowest > innerHeight && !data.staysOpen) byId("results").open = false;
measureAbove();
new ResizeObserver(() => requestAnimationFrame(measureAbove)).observe(document.body);
new ResizeObserver(drawGraph).observe(byId("graph-frame"));
