// What the served pages share.

class Refusal extends Error {}

/** Calls the server, under the key in this page's address. It throws a Refusal if that says no. */
async function call(name, body = {}) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(body) });
  if (response.status === 500) throw new Refusal("The server failed. Its terminal says why.");
  if (response.status === 503) throw new Error("The server is stopping.");
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const titled = (name) => capitalised(name.replaceAll("_", " "));

function say(text) {
  byId("message").textContent = capitalised(text);
}

/** Wraps an action, so that its failure is explained on the page. */
const explaining = (action) => async (...given) => {
  say("");
  try {
    await action(...given);
  } catch (error) {
    say(error instanceof Refusal ? error.message : "The server does not answer.");
  }
};

/** The server makes this markup from the manual, and escapes any HTML in it. */
function showRules(markup) {
  const text = make("div", "prose");
  text.innerHTML = markup;
  const dialog = make("dialog", "card", make("header", "", make("h1", "", "Rules"), button("plain", () => dialog.close(), "Close")), text);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
