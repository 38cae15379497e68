const FEW_MOVES = 4; // so few also get buttons
const MOST_BUTTONS = 60; // of more moves, those that match what is typed get one
const SAME_PLACE = 40; // pixels between the two taps of a double tap
const REACH = 0.65; // a tap counts within this share of a spot's size from its centre

/** Lets a person choose a legal move, on the `svg` of a board or among some `buttons`. */
class Picker {
  constructor(svg, buttons, onMove) {
    Object.assign(this, { svg, buttons, onMove, moves: [], spots: {}, chosen: [], usesKeys: false, lastTap: null });
    this.layer = makeSvg("g", { id: "spots" });
    svg.getElementById("pieces").after(this.layer);
    svg.addEventListener("click", (event) => this.click(event));
    svg.addEventListener("keydown", (event) => this.press(event));
  }

  offer({ moves = [], spots = {}, confirmations = {} } = {}) {
    Object.assign(this, { moves, spots, confirmations, chosen: [] });
    const single = moves.filter(({ route }) => route.length === 1);
    const hasButton = ({ route }) =>
      !route.length || moves.length <= FEW_MOVES || (route.length === 1 && single.length <= FEW_MOVES);
    this.showButtons(moves.filter(hasButton));
    this.draw();
  }

  showButtons(moves) {
    const buttonFor = ({ move, words }) =>
      button(Object.hasOwn(this.confirmations, move) ? "plain drastic" : "plain inviting", (event) => this.play(move, event), words);
    if (moves.length <= MOST_BUTTONS) return this.buttons.replaceChildren(...moves.map(buttonFor));
    const search = Object.assign(make("input"), { type: "search", placeholder: `Find one of ${moves.length} moves`, ariaLabel: "Find a move" });
    const showMatching = () => {
      const matching = moves.filter(({ words }) => words.toLowerCase().includes(search.value.trim().toLowerCase()));
      while (search.nextSibling) search.nextSibling.remove();
      search.after(...matching.sort((one, other) => search.value && one.words.length - other.words.length).slice(0, MOST_BUTTONS).map(buttonFor));
    };
    search.addEventListener("input", showMatching);
    this.buttons.replaceChildren(search);
    showMatching();
  }

  /** The second tap of a double tap finds the next position's moves under it, so it plays none. */
  isDoubleTap({ detail, clientX, clientY }) {
    return detail && this.lastTap && Math.hypot(clientX - this.lastTap.clientX, clientY - this.lastTap.clientY) < SAME_PLACE;
  }

  play(move, event) {
    if (this.isDoubleTap(event) || event.repeat) return;
    if (Object.hasOwn(this.confirmations, move) && !confirm(this.confirmations[move])) return;
    this.lastTap = event;
    setTimeout(() => this.lastTap === event && (this.lastTap = null), DOUBLE_CLICK);
    this.onMove(move);
  }

  /** The spots that can follow those that are `chosen`. */
  next(chosen) {
    const going = this.moves.filter(({ route }) => chosen.every((name, index) => route[index] === name));
    return [...new Set(going.flatMap(({ route }) => route[chosen.length] ?? []))];
  }

  outline(name, attributes) {
    const [x, y, width, height, rx] = this.spots[name];
    return makeSvg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx, ...attributes });
  }

  draw() {
    const offered = this.next(this.chosen).map((name) =>
      this.outline(name, { class: "legal", "data-spot": name, tabindex: 0, role: "button", "aria-label": name }),
    );
    this.layer.replaceChildren(...this.chosen.map((name) => this.outline(name, { class: "picked" })), ...offered);
    if (this.usesKeys) offered[0]?.focus({ preventScroll: true });
  }

  /** Goes on with the move in hand, or begins another, or puts the piece back. */
  pick(name, event) {
    if (this.next(this.chosen).includes(name)) this.chosen = [...this.chosen, name];
    else this.chosen = name === undefined || name === this.chosen[0] ? [] : [name];
    const whole = this.moves.filter(({ route }) => route.length && String(route) === String(this.chosen));
    if (whole.length) this.chosen = [];
    this.draw();
    if (whole.length === 1) this.play(whole[0].move, event);
    else if (whole.length) this.showButtons(whole); // several moves go the same way
  }

  click(event) {
    this.usesKeys = false;
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    const distance = (name) => {
      const [x, y, width, height] = this.spots[name];
      return Math.max(Math.abs(at.x - x) / width, Math.abs(at.y - y) / height);
    };
    const near = [...this.next(this.chosen), ...this.next([])].filter((name) => distance(name) <= REACH);
    // A screen reader's click names its spot, and has no place.
    this.pick(event.detail ? near.sort((one, other) => distance(one) - distance(other))[0] : event.target.dataset.spot, event);
  }

  press(event) {
    const offered = [...this.layer.querySelectorAll(".legal")];
    const stride = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!stride && !["Enter", " ", "Escape"].includes(event.key)) return;
    event.preventDefault();
    this.usesKeys = true;
    if (stride) offered.at((offered.indexOf(event.target) + stride) % offered.length).focus();
    else this.pick(event.key === "Escape" ? undefined : event.target.dataset.spot, event);
  }
}
