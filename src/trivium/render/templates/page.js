"use strict";
const SECONDS_A_STEP = 1.8;
const [previous, play, next, position] = ["previous", "play", "next", "position"].map(id => document.getElementById(id));
const stages = [...document.querySelectorAll(".stage")];
const steps = stages.flatMap(stage => [...stage.querySelectorAll("tbody tr")].map((line, frame) => ({ stage, line, frame })));
const last = steps.length - 1;
let current = 0;
let timer = null;

function show(wanted) {
  current = Math.max(0, Math.min(last, wanted));
  const { stage, line, frame } = steps[current];
  stages.forEach(each => { each.hidden = each !== stage; });
  document.querySelectorAll(".now").forEach(part => part.classList.remove("now"));
  stage.querySelectorAll(`[data-frame="${frame}"]`).forEach(part => part.classList.add("now"));
  stage.querySelectorAll("[data-since]").forEach(part => part.classList.toggle("now", Number(part.dataset.since) <= frame));
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  line.setAttribute("aria-current", "step");
  const lines = stage.querySelector(".lines");
  fit(lines);
  lines.scrollTop = line.offsetTop + line.offsetHeight / 2 - lines.clientHeight * 0.6;
  position.value = current;
  previous.disabled = current === 0;
  next.disabled = current === last;
  if (current === last) pause();
}

// A wide table shrinks to fit, as far as it stays readable, and then scrolls.
function fit(lines) {
  const table = lines.querySelector("table");
  table.style.fontSize = "";
  if (table.offsetWidth > lines.clientWidth) {
    table.style.fontSize = `max(10px, ${0.98 * lines.clientWidth / table.offsetWidth}em)`;
  }
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = play.dataset.play;
}

function go(wanted) {
  pause();
  show(wanted);
}

play.onclick = () => {
  if (timer !== null) return pause();
  if (current === last) show(0);
  timer = setInterval(() => show(current + 1), SECONDS_A_STEP * 1000);
  play.textContent = play.dataset.pause;
};
previous.onclick = () => go(current - 1);
next.onclick = () => go(current + 1);
window.onresize = () => show(current);
position.max = last;
position.oninput = () => go(position.valueAsNumber);
steps.forEach(({ line }, at) => { line.onclick = () => go(at); });
document.onkeydown = event => {
  // A presenter's clicker sends Page Up and Page Down.
  const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -1, PageDown: 1, Home: -last, End: last };
  if (event.key in moves && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    go(current + moves[event.key]);
  }
};
show(0);
