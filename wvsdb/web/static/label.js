// Labelling: a round from the keyboard, or one star from its page.

import { inTurn, post, request, say } from "/static/site.js";

const byId = (id) => document.getElementById(id);
const curves = () => document.querySelector(".curves");

// A period that the reader chose goes with the label, unless they then untick it.
function followFold() {
  byId("with-period").checked = "chosen" in (curves()?.dataset ?? {});
  byId("with-period").disabled = !curves()?.dataset.period;
}

function labelOf(code, isPeriodic) {
  const withPeriod = isPeriodic && byId("with-period").checked;
  return {
    class_code: code || null,
    period_days: withPeriod ? Number(curves().dataset.period) : null,
    note: byId("note").value.trim() || null,
  };
}

// Keys do nothing meanwhile, so none acts on a star that its reader has not seen.
function changeStar(action) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  inTurn(() => action().finally(() => (document.body.ariaBusy = null)));
}

function labelOneStar(form) {
  const page = `/star/${curves().dataset.source}`;
  const send = (action, body) => changeStar(() => post(`${page}/${action}`, body()).then(() => location.replace(page)));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send("label", () => labelOf(form.elements.code.value, true));
  });
  byId("undo")?.addEventListener("click", () => send("undo", () => ({})));
  followFold();
}

function labelRound(round) {
  const queue = JSON.parse(round.dataset.queue);
  const waiting = queue.filter((star) => star.is_waiting);
  const done = queue.filter((star) => star.may_undo);
  const cards = new Map();

  function card(star) {
    if (!cards.has(star)) {
      const loading = request(`/label/${star.source_id}`);
      loading.catch(() => cards.delete(star));
      cards.set(star, loading);
    }
    return cards.get(star);
  }

  async function show() {
    const [star, next] = waiting;
    byId("card").replaceChildren();
    byId("finished").hidden = Boolean(star);
    byId("note").value = "";
    const progress = round.querySelector("progress");
    progress.value = queue.length - waiting.length;
    byId("progress").textContent = `${progress.value} of ${queue.length} done`;
    if (star) {
      byId("card").innerHTML = await card(star);
      byId("reason").textContent = `picked as ${star.reason}`;
    }
    followFold();
    if (next) card(next);
  }

  async function judge(action, body, outcome) {
    const [star] = waiting;
    await post(`/star/${star.source_id}/${action}`, body);
    cards.delete(star);
    done.push(waiting.shift());
    say(`${star.name}: ${outcome}`);
    await show();
  }

  async function undo() {
    const star = done.at(-1);
    if (!star) return say("There is nothing to undo.");
    await post(`/star/${star.source_id}/undo`, {});
    waiting.unshift(done.pop());
    say(`${star.name}: undone`);
    await show();
  }

  async function press(button) {
    if (button.id === "undo") return undo();
    if (button.id === "skip") return waiting.length && judge("skip", {}, "skipped");
    if (!curves()) return; // only a star that is on show takes a label
    const label = labelOf(button.dataset.class, !("aperiodic" in button.dataset));
    const period = label.period_days ? `, ${label.period_days.toPrecision(8)} d` : "";
    await judge("label", label, label.class_code + period);
  }

  for (const button of round.querySelectorAll(".keys button")) {
    button.addEventListener("click", () => {
      button.blur(); // or Enter and the space bar would press it again
      changeStar(() => press(button));
    });
  }
  byId("note").addEventListener("keydown", (event) => event.key === "Enter" && event.target.blur());
  changeStar(show);
}

document.addEventListener("refolded", followFold);
if (byId("round")) labelRound(byId("round"));
if (byId("label-form")) labelOneStar(byId("label-form"));
