// Parts of a page that load apart, refolding in place, and keys.

const message = document.getElementById("message");

export function say(text, failed = false) {
  message.textContent = text;
  message.classList.toggle("failed", failed);
}

export const complain = (error) => say(error.message, true);

// The reply's text. A failure's text says what went wrong.
export async function request(address, options) {
  const reply = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Is wvsdb serve still running?");
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(text);
  return text;
}

// Not a cookie, which would also be sent to other users' servers on this machine's other ports.
function keepToken() {
  const token = location.hash.match(/^#token=([\w-]+)/)?.[1];
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname + location.search);
}
keepToken();
addEventListener("hashchange", keepToken);

export const post = (address, body) =>
  request(address, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${localStorage.getItem("token")}` },
    body: JSON.stringify(body),
  });

// Each action waits for the one before, so that quick keys act on what the last key left.
let lastAction = Promise.resolve();
export function inTurn(action) {
  lastAction = lastAction.then(action).catch(complain);
}

async function refold(query) {
  const old = document.querySelector(".curves");
  const html = await request(`/star/${old.dataset.source}/curves${query}`);
  const typing = old.querySelector("input:focus");
  old.outerHTML = html;
  if (typing) {
    // Or the rest of the period's digits would be taken for classes.
    withKey(typing.dataset.key).replaceWith(typing);
    typing.focus();
  }
  if (location.pathname.startsWith("/star/")) history.replaceState(null, "", location.pathname + query);
  say("");
  document.dispatchEvent(new Event("refolded"));
}

const withKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

function refoldBy(key) {
  inTurn(() => withKey(key) && refold(withKey(key).search));
}

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = event.target.closest("[data-refold], [data-wait]");
  if (link?.dataset.wait) {
    say(link.dataset.wait);
  } else if (link) {
    event.preventDefault();
    refoldBy(link.dataset.key);
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".refold")) return;
  event.preventDefault();
  const query = `?${new URLSearchParams(new FormData(event.target))}`;
  document.activeElement.blur();
  inTurn(() => refold(query));
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input:not([type=checkbox]), select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = withKey(event.key.toLowerCase());
  if (!control || document.body.ariaBusy) return;
  event.preventDefault();
  if (control.matches("input:not([type=checkbox])")) {
    control.focus();
    control.select();
  } else if (control.matches("input")) {
    inTurn(() => control.click());
  } else {
    control.click();
  }
});

addEventListener("pagehide", () => say(""));

for (const part of document.querySelectorAll("[data-load]")) {
  request(part.dataset.load).then(
    (html) => (part.innerHTML = html),
    (error) => part.append(Object.assign(document.createElement("p"), { className: "problem", textContent: error.message })),
  );
}
