// A line protocol for rapid-draughts, which outside_engine.py starts. The argument is the depth.
// In: a position and its legal moves, as in "B:W21,K22:B1,2 1-5 1-6 2-6 2-7". Out: one of them.
import { createInterface } from "node:readline";
import { EnglishDraughts, EnglishDraughtsComputerFactory } from "rapid-draughts/english";

const computer = EnglishDraughtsComputerFactory.alphaBeta({ maxDepth: Number(process.argv[2]) });

// The engine counts squares from 0, and orders its bits in its own way.
const bitOf = {};
for (let shift = 0; shift < 32; shift++) {
  const { board } = EnglishDraughts.setup({ board: { dark: 2 ** shift, light: 0, king: 0 } });
  bitOf[board.find((square) => square.piece).position + 1] = 2 ** shift;
}
const bits = (pieces) => pieces.reduce((sum, piece) => sum + bitOf[piece.replace("K", "")], 0);

// The square between two that a jump joins.
const jumped = (from, to) => (from + to + (Math.ceil(from / 4) % 2 ? 1 : -1)) / 2;

for await (const line of createInterface({ input: process.stdin })) {
  const [position, ...legal] = line.trim().split(" ");
  const [mover, ...sides] = position.split(":");
  const [light, dark] = sides.map((side) => side.slice(1).split(","));
  const kings = [...light, ...dark].filter((piece) => piece.startsWith("K"));
  const board = { light: bits(light), dark: bits(dark), king: bits(kings) };
  const game = EnglishDraughts.setup({ player: mover === "B" ? "dark" : "light", board });
  const { origin, destination, captures } = await computer(game);

  // It names a capture by its victims. It also stops a king short of the square that it left,
  // where the rules make the king go on, so the legal move may take more.
  const isChosen = (move) => {
    const path = move.split(/[-x]/).map(Number);
    const victims = path.slice(1).map((to, index) => jumped(path[index], to));
    const takesAll = captures.every((victim) => victims.includes(victim + 1));
    return path[0] === origin + 1 && path.slice(1).includes(destination + 1) && takesAll;
  };
  const jumps = (move) => move.split("x").length;
  console.log(legal.filter(isChosen).sort((one, other) => jumps(one) - jumps(other))[0]);
}
