// What the served pages share.

const NO_ANSWER = "The server does not answer.";
const DOUBLE_CLICK = 500; // milliseconds within which a second click is taken for a slip

class Refusal extends Error {}
class DeadLink extends Refusal {}

/** Calls the server, under the key in this page's address. It throws a Refusal if that says no. */
async function call(name, body = {}) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(body) });
  if (response.status === 503) throw new Error("The server is stopping.");
  if (byId("message").textContent === NO_ANSWER) say("");
  if (response.status === 500) throw new Refusal("The server failed. Its terminal says why.");
  if (response.status === 404) throw new DeadLink(await response.text());
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const titled = (name) => (/[:/-]/.test(name) ? name : capitalised(name.replaceAll("_", " "))); // another library's id stays as it is

function say(text) {
  byId("message").textContent = capitalised(text);
}

/** Wraps an action, so that its failure is explained on the page. */
const explaining = (action) => async (...given) => {
  say("");
  try {
    await action(...given);
  } catch (error) {
    say(error instanceof Refusal ? error.message : NO_ANSWER);
    if (!(error instanceof Refusal)) awaitServer();
  }
};

/** Any answer takes the complaint off the page. */
async function awaitServer() {
  while (byId("message").textContent === NO_ANSWER) await sleep(1000).then(() => call("ping")).catch(() => {});
}

/** As `explaining`, for an action that a double click must not do twice. */
function once(action) {
  let isBusy = false;
  return async (event) => {
    event?.preventDefault();
    if (isBusy) return;
    isBusy = true;
    await explaining(action)();
    setTimeout(() => (isBusy = false), DOUBLE_CLICK);
  };
}

/** The server makes this markup from the manual, and escapes any HTML in it. */
function showRules(markup) {
  const text = make("div", "prose");
  text.innerHTML = markup;
  const dialog = make("dialog", "card", make("header", "", make("h1", "", "Rules"), button("plain", () => dialog.close(), "Close")), text);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
