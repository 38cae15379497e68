// One game, as the seats of this link see it. The server sends it one position at a time.

const { seats, mine, people } = data;
const MOVE_PAUSE = 700; // milliseconds for which a position stays, before another's move replaces it
const LETTER_PAUSE = 15; // and so many more for each letter of what the last move set off
const POLL_PAUSE = 250; // between two questions to the server, while a person is to move
const board = new Board(byId("board"));

let view = null;
let readableUntil = 0;
let wake = () => {}; // ends the pause before the next question

async function change(name, body) {
  await call(name, body);
  wake();
}

const picker = new Picker(byId("board"), byId("offered"), explaining((move) => change("move", { seen: view.stamp, move })));
const isMine = (player) => mine.includes(player);

function statusText() {
  if (view.result) return capitalised(view.result);
  const { side } = seats[view.player];
  if (isMine(view.player)) return seats.length > 1 ? `Your move, ${side}` : "Your move";
  return people.includes(view.player) ? `Waiting for ${side}` : `${side} is thinking…`;
}

function moveText({ player, words, story }) {
  const { side } = seats[player];
  return story.startsWith(side) ? story : `${side}: ${words}. ${story}`;
}

function showMoves() {
  const list = byId("moves");
  while (list.children.length > view.known) list.lastChild.remove();
  for (const move of view.moves) list.append(make("li", columnOf(move), make("div", "", ...moveLabel(move, seats[move.player]))));
  byId("move-list").hidden = !list.children.length;
  byId("move-list").scrollTop = list.scrollHeight;
  const last = view.moves.at(-1);
  byId("latest").textContent = view.undone || (last ? moveText(last) : "");
  byId("latest").classList.toggle("dim", !view.undone);
  readableUntil = performance.now() + MOVE_PAUSE + LETTER_PAUSE * (last?.story.length ?? 0);
}

function offerNextSteps() {
  const unlessDoubleTap = (action) => (event) => picker.isDoubleTap(event) || action(event);
  byId("offered").append(button("plain inviting", unlessDoubleTap(playAgain), "Play again"));
  if (view.mayReview) byId("offered").append(button("plain", unlessDoubleTap(review), "Review the game"));
}

function show(next) {
  view = next;
  board.resize(view.size);
  board.paint("pieces", view.board);
  board.paint("hint-marks");
  showThoughts({});
  picker.offer(view.choices ?? {});
  [...byId("seats").children].forEach((seat, number) => seat.classList.toggle("to-move", number === view.player));
  byId("status").textContent = statusText();
  byId("prompt").textContent = view.choices?.prompt ?? view.ending;
  byId("advice").textContent = "";
  byId("warnings").textContent = view.warnings.map((warning) => `Warning: ${warning}.`).join(" ");
  byId("legal").replaceChildren(...(view.choices?.moves ?? []).map(({ words }) => new Option(words)));
  byId("hint").disabled = !view.choices;
  byId("undo").disabled = !view.mayUndo;
  byId("review").disabled = !view.mayReview;
  if (view.result) offerNextSteps();
  showMoves();
}

function showThoughts(thoughts) {
  board.paint("weight-marks", thoughts.marks);
  const side = seats[view.player]?.side;
  const text = thoughts.agent ? `In the place of ${side}, ${thoughts.agent} expects ${signed(thoughts.value)}:` : "";
  byId("analyst").textContent = text;
  showWeights(byId("weights"), thoughts.weights ?? []);
}

/** Asks about the position that is shown, and drops an answer that comes after it has gone. */
async function askAboutView(name, showAnswer) {
  const asked = view;
  try {
    const answer = await call(name, { seen: asked.stamp });
    if (view === asked) showAnswer(answer);
  } catch (error) {
    if (view === asked) throw error;
  }
}

async function think() {
  if (!byId("think").checked) return showThoughts({});
  await askAboutView("thoughts", (thoughts) => {
    if (!byId("think").checked) return;
    showThoughts(thoughts);
    if (thoughts.agent) readableUntil = performance.now() + 2 * MOVE_PAUSE;
  });
}

async function showNext(isAfresh) {
  const next = await call("view", view && !isAfresh ? { seen: view.stamp } : {});
  if (!next.stamp) return false;
  const isOthersMove = view && next.stamp[1] === view.stamp[1] + 1 && !isMine(next.moves.at(-1).player);
  if (isOthersMove) await sleep(readableUntil - performance.now());
  show(next);
  const thinking = byId("think").checked && explaining(think)();
  if (!people.includes(view.player)) await thinking; // so that it is seen before the agent moves
  return true;
}

const nextEvent = (target, name) => new Promise((done) => target.addEventListener(name, done, { once: true }));

/** Shows each new position for as long as the page is open, and outlasts a dropped connection. */
async function follow() {
  for (let isCut = false; ; ) {
    if (document.hidden) await nextEvent(document, "visibilitychange");
    const woken = new Promise((done) => (wake = done));
    try {
      const hasChanged = await showNext(isCut);
      if (isCut) say("");
      isCut = false;
      if (!hasChanged) await Promise.race([woken, sleep(POLL_PAUSE)]);
    } catch (error) {
      isCut = true;
      say(error instanceof Refusal ? error.message : "The connection is lost. Trying again…");
      if (error instanceof DeadLink) return picker.offer();
      byId("retry").hidden = !(error instanceof Refusal);
      await (error instanceof Refusal ? nextEvent(byId("retry"), "click") : sleep(1000));
      byId("retry").hidden = true;
    }
  }
}

async function hint() {
  byId("advice").textContent = "Looking for the best move…";
  await askAboutView("hint", (advice) => {
    board.paint("hint-marks", advice.marks);
    const often = (rank) => (advice.mix.length ? `, played ${advice.mix[rank]} of the time` : "");
    const rows = advice.values.map(([words, value], rank) => make(rank ? "span" : "b", "", `${words} (${signed(value)}${often(rank)})`));
    byId("advice").replaceChildren(make("span", "dim", `Best by ${advice.judge}:`), ...rows);
  });
}

async function save() {
  const { name, text, message } = await call("save");
  if (message) return byId("advice").replaceChildren(message);
  const link = Object.assign(make("a"), { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
  URL.revokeObjectURL(link.href);
}

const playAgain = once(async () => location.assign(`../${(await call("again")).key}/`));

const review = once(async () => {
  const bar = byId("progress");
  const timer = setInterval(() => call("progress").then(({ share }) => (bar.value = share), () => {}), 400);
  bar.hidden = false;
  try {
    await call("prepare-review");
    location.assign("review");
  } finally {
    clearInterval(timer);
    bar.hidden = true;
  }
});

async function playTyped(event) {
  event.preventDefault();
  await change("move", { seen: view.stamp, move: byId("typed").value });
  byId("typed").value = "";
}

const [name, ...options] = data.rules.split(", ");
const seatItem = (seat, number) => make("span", "", ...seatLabel(isMine(number) && mine.length === 1 ? { ...seat, name: "you" } : seat));
byId("title").replaceChildren(titled(name), " ", make("span", "dim", options.join(", ")));
byId("seats").replaceChildren(...seats.map(seatItem));
byId("undo").hidden = !data.hasUndo;
byId("hint").hidden = byId("thinking").hidden = !data.hasJudge;
// Only a browser that has been to the lobby knows its key.
byId("lobby").href = sessionStorage.lobby ?? "";
byId("lobby").hidden = !sessionStorage.lobby;
byId("think").checked = data.hasJudge && sessionStorage.think === "true";
byId("think").addEventListener("change", explaining(() => think((sessionStorage.think = byId("think").checked))));
byId("rules").addEventListener("click", () => showRules(data.rulesPage));
byId("hint").addEventListener("click", explaining(hint));
byId("undo").addEventListener("click", once(() => change("undo")));
byId("save").addEventListener("click", once(save));
byId("review").addEventListener("click", review);
byId("typing").addEventListener("submit", explaining(playTyped));
new ResizeObserver(() => (byId("move-list").scrollTop = byId("moves").scrollHeight)).observe(byId("move-list"));
follow();
