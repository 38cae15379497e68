// What a served review adds to the static page: trying a move, and playing on from a position.

async function tryMove(move) {
  const moves = at;
  const tried = await call("try", { moves, move });
  if (moves !== at) return;
  showMove({ ...tried, number: "Your try:", player: game.steps[at].player }, tried);
}

async function playOn() {
  const { key } = await call("play-on", { moves: at });
  location.assign(`../${key}/`);
}

async function offerMoves() {
  const moves = at;
  picker.offer();
  byId("play-on").disabled = "returns" in game.steps[at];
  if (!trying.checked) return;
  const choices = await call("choices", { moves });
  if (moves === at && trying.checked) picker.offer(choices);
}

const trying = Object.assign(make("input"), { type: "checkbox", id: "trying" });
const offered = make("div", "row");
const picker = new Picker(byId("board"), offered, explaining(tryMove));
const back = Object.assign(make("a", "", "‹ Back to the game"), { href: "." });
const playOnButton = Object.assign(button("plain", once(playOn), "Play on from here"), { id: "play-on" });
const message = Object.assign(make("p"), { id: "message", role: "alert" });
const tools = make("div", "row", make("label", "", trying, " Try a move"), playOnButton);

byId("results").querySelector("summary").append(back);
byId("side").prepend(Object.assign(make("section", "card", tools, offered, message), { id: "trial", hidden: !game.judge }));
trying.addEventListener("change", () => showStep(at));
document.addEventListener("step", explaining(offerMoves));
offerMoves();
