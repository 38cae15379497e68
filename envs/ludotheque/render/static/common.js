"use strict";
// What every page uses. Names and other users' text reach a page only as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function button(className, onClick, ...children) {
  const element = make("button", className, ...children);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

function dot(seat) {
  const element = make("span", "dot");
  element.style.background = seat.colour;
  element.hidden = !seat.colour;
  return element;
}

const seatLabel = (seat) => [dot(seat), make("b", "", seat.side), make("span", "dim clipped", seat.name === seat.side ? "" : seat.name)];
const signed = (value) => (value <= -0.005 ? "−" : "+") + Math.abs(value).toFixed(2);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text.replace(/^(?!player_)./, (letter) => letter.toUpperCase());

/** The second player's moves, which PDN numbers as "12...", keep to the right of a list. */
const columnOf = (move) => (move.number.endsWith("...") ? "reply" : "");

/** The parts of an entry in a list of moves: its number, its mover, its words and what it set off. */
function moveLabel(move, seat, sign = "") {
  const story = move.story ? make("span", "dim story", move.story) : "";
  return [make("span", "dim number", move.number), dot(seat), make("span", move.words.length > 11 ? "clipped long" : "clipped", move.words + sign), story];
}

/** Fills a grid with a bar for each [move, "12%"], and stresses the move that was `played`. */
function showWeights(grid, weights, played) {
  const row = ([move, share]) => {
    const bar = make("span", "bar");
    bar.style.width = share;
    const name = make(move === played ? "b" : "span", "clipped", move);
    return [name, bar, make("span", "share", share)];
  };
  grid.replaceChildren(...weights.flatMap(row));
}

async function copyFrom(input, trigger) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(input.value);
  } catch {
    // A page that is served without HTTPS has no clipboard object.
    input.select();
    isCopied = document.execCommand("copy");
  }
  trigger.textContent = isCopied ? "Copied" : "Press Ctrl-C";
}
