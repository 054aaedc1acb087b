// The import page. The preview is fetched, so the chosen file is still there when an option changes.
import { failed, post, review, waiting } from "./review.js";

const form = document.getElementById("import");
const plan = document.getElementById("plan");
let latest = 0;

// Keeps Unfold's handler off: it expects its own widget around every file input, and throws without it.
form.elements.file.hasChangeListener = true;

const ticked = (...effects) =>
  effects.flatMap((effect) => [...plan.querySelectorAll(`[data-effect=${effect}] .lines input:checked`)]);

function enableSaving() {
  const button = document.getElementById("open-review");
  if (button) button.disabled = !plan.querySelector(".lines input:checked");
}

async function preview() {
  const mine = ++latest;
  plan.textContent = waiting;
  const answer = await post(form.action, new FormData(form));
  if (mine !== latest) return;
  if (answer === null) plan.textContent = failed;
  else plan.innerHTML = answer;
  enableSaving();
}

async function offerRegions() {
  const { country, region } = form.elements;
  region.length = 1;
  const asked = country.value;
  const regions = await (await fetch(`${form.dataset.regions}?country=${asked}`)).json();
  if (asked !== country.value) return;
  region.length = 1;
  region.append(...Object.entries(regions).map(([code, name]) => new Option(name, code)));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  preview();
});

form.addEventListener("change", (event) => {
  if (event.target.name === "country") offerRegions();
  if (latest || form.elements[form.elements.source.value].value) preview();
});

plan.addEventListener("change", ({ target }) => {
  if (target.closest(".all")) {
    for (const box of target.closest("details").querySelectorAll(".lines input")) box.checked = target.checked;
  }
  enableSaving();
});

plan.addEventListener("click", ({ target }) => {
  if (target.id !== "open-review") return;
  const edit = {
    seen: Number(plan.querySelector("[data-seen]").dataset.seen),
    put: ticked("added", "renamed", "left_out").map((box) => ({
      date: box.value,
      name: box.parentElement.querySelector(".name").textContent,
      worked: box.dataset.kind === "working_day",
    })),
    remove: ticked("removed").map((box) => box.value),
  };
  const renamed = new Set(ticked("renamed").map((box) => box.value));
  review(edit, { renamed, imported: true, onSaved: () => location.assign(form.dataset.grid) });
});
