// Choosing a game, its options and its players; and the links of the games in progress.

const PLAIN_OPTIONS = 2; // the others are folded away
const MOST_FILE_BYTES = 1e6;
const LINK_ADVICE = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname)
  ? "Each person opens the link of their own seat. For other devices, start the server with --host."
  : "Send each person the link of their own seat.";
const board = new Board(byId("board"));

let kind = null;
let options = {}; // those that were changed here
let preview = null;

function select(choices, value, wordsFor = String) {
  const element = make("select", "", ...choices.map((choice) => new Option(wordsFor(choice), choice)));
  element.value = value;
  return element;
}

function optionField({ name, value, choices, meaning }) {
  const input = choices.length ? select(choices, value) : Object.assign(make("input"), { value });
  input.name = name;
  const take = () => (options[name] = input.value.trim() || (name === "position" ? "none" : value));
  input.addEventListener("input", take);
  input.addEventListener("change", () => {
    take();
    showPreview();
  });
  return make("label", "", make("span", "", titled(name)), input, make("span", "dim", capitalised(meaning)));
}

const seating = () => [...byId("seating").querySelectorAll("select")].map((field) => field.value);

const showPreview = explaining(fetchPreview);

async function fetchPreview() {
  const asked = JSON.stringify([kind.name, options]);
  const answer = await call("preview", { game: kind.name, options });
  if (asked !== JSON.stringify([kind.name, options])) return;
  const chosen = seating().map((choice) => (answer.choices.includes(choice) ? choice : null));
  preview = answer;
  board.resize(preview.size);
  board.paint("pieces", preview.board);
  const seatField = (seat, number) => {
    const field = select(preview.choices, chosen[number] ?? preview.seating[number], (choice) => (choice === "human" ? "a person" : choice));
    return make("label", "", make("span", "", dot(seat), " ", seat.side), field);
  };
  byId("seating").replaceChildren(...preview.seats.map(seatField));
}

function chooseGame(chosen) {
  [kind, options] = [chosen, {}];
  [...byId("kinds").children].forEach((each, index) => each.setAttribute("aria-current", data.games[index] === kind));
  const position = { name: "position", value: "", choices: [], meaning: "another start, as a review copies it" };
  byId("seating").replaceChildren();
  byId("more").hidden = kind.isFixed;
  byId("options-title").hidden = !kind.options.length;
  byId("options").replaceChildren(...kind.options.slice(0, PLAIN_OPTIONS).map(optionField));
  byId("more-options").replaceChildren(...[...kind.options.slice(PLAIN_OPTIONS), position].map(optionField));
  showPreview();
}

function linkRow(room, { key, seats }) {
  const href = new URL(`../${key}/`, location.href).href;
  if (room.links.length === 1) return make("div", "link", Object.assign(make("a", "", "Open"), { href }));
  const owner = seats.length === 1 ? [dot(room.seats[seats[0]]), room.seats[seats[0]].side] : ["One screen"];
  const field = Object.assign(make("input"), { value: href, readOnly: true, ariaLabel: "The link" });
  const copy = button("plain", () => copyFrom(field, copy), "Copy");
  return make("div", "link", Object.assign(make("a", "", ...owner), { href }), field, copy);
}

function roomItem(room) {
  const remove = explaining(async () => {
    if (!room.result && room.moves && !confirm(`Game ${room.number} is not finished. Remove it?`)) return;
    await call("remove", { number: room.number });
    await showRooms();
  });
  const facts = [room.seats.map((seat) => seat.name || seat.side).join(" v "), counted(room.moves, "move"), room.result];
  const title = make("b", "", `${room.number}. ${titled(room.rules.split(",")[0])}`);
  const about = make("p", "", title, " ", make("span", "dim", facts.filter(Boolean).join(" · ")));
  const advice = room.links.length > 1 ? make("p", "dim", LINK_ADVICE) : "";
  return make("li", "", make("header", "", about, button("plain", (event) => event.detail < 2 && remove(), "Remove")), advice, ...room.links.map((link) => linkRow(room, link)));
}

async function showRooms() {
  const rooms = await call("games");
  byId("rooms").replaceChildren(...rooms.map(roomItem));
  byId("open-games").hidden = !rooms.length;
}

/** One person goes straight to the game. Several first need their links. */
async function enter(room) {
  if (room.links.length === 1) return location.assign(`../${room.links[0].key}/`);
  await showRooms();
  byId("open-games").scrollIntoView();
}

/** An option that was just typed may change the seats, so they are fetched first. */
async function start() {
  await fetchPreview();
  await enter(await call("start", { game: kind.name, options, seating: seating() }));
}

async function openRecord() {
  const [file] = byId("file").files;
  byId("file").value = "";
  byId("message").scrollIntoView({ block: "center" });
  if (file.size > MOST_FILE_BYTES) throw new Refusal("That file is over 1 MB. Take a game out of it with `ludotheque replay`.");
  const letters = Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte));
  await enter(await call("open", { file: btoa(letters.join("")), number: byId("number").value }));
}

sessionStorage.lobby = location.pathname;
byId("kinds").replaceChildren(...data.games.map((each) => button("plain", () => chooseGame(each), titled(each.name))));
byId("setup").addEventListener("submit", once(start));
byId("rules").addEventListener("click", () => preview && showRules(preview.rulesPage));
byId("file").addEventListener("change", explaining(openRecord));
addEventListener("pageshow", explaining(showRooms));
chooseGame(data.games.find((each) => each.name === data.first) ?? data.games[0]);
