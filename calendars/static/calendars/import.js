// The import page. The preview is fetched, so the chosen file is still there when an option changes.
import { followChoices } from "../tenants/table_reading.js";
import { ask, review } from "./review.js";

const form = document.getElementById("import");
const plan = document.getElementById("plan");
const dialog = document.getElementById("review");
const plainSave = dialog.dataset.save;
// What the user ticked and unticked. It outlasts a new preview of the same source.
const decisions = new Map();

// Keeps Unfold's handler off: it expects its own widget around every file input, and throws without it.
form.elements.file.hasChangeListener = true;

const boxesThatAre = (state, effects) =>
  effects.flatMap((effect) => [...plan.querySelectorAll(`[data-effect=${effect}] .lines input${state}`)]);
const ticked = (...effects) => boxesThatAre(":checked", effects);
const unticked = (...effects) => boxesThatAre(":not(:checked)", effects);

const keyOf = (box) => `${box.closest("[data-effect=removed]") ? "remove" : "put"} ${box.value}`;

function followTicks() {
  for (const group of plan.querySelectorAll("[data-effect]:has(.all)")) {
    const [all, count] = [group.querySelector(".all input"), group.querySelectorAll(".lines input:checked").length];
    all.checked = count === group.querySelectorAll(".lines input").length;
    all.indeterminate = count > 0 && !all.checked;
    group.querySelector("[data-ticked]").textContent = count;
  }
  const button = document.getElementById("open-review");
  if (button) button.disabled = !plan.querySelector(".lines input:checked, [data-follow]");
}

const preview = followChoices(form, plan, () => {
  for (const box of plan.querySelectorAll(".lines input")) box.checked = decisions.get(keyOf(box)) ?? box.checked;
  followTicks();
});

function offer(select, names) {
  const chosen = select.value;
  select.length = 1;
  select.append(...Object.entries(names).map(([code, name]) => new Option(name, code, false, code === chosen)));
}

function categoryBox([value, name], index) {
  const label = document.createElement("label");
  const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "categories", value });
  box.checked = index === 0;
  label.append(box, ` ${name}`);
  return label;
}

// A draft brings back the country together with its region, language and categories.
async function offerWhatTheCountryHas({ restored }) {
  const { country, region, language } = form.elements;
  const categories = document.getElementById("id_categories");
  if (!restored) region.length = language.length = 1;
  categories.replaceChildren();
  const asked = country.value;
  const answerOf = async (url) => JSON.parse(await ask(`${url}?country=${asked}`));
  const [regions, options] = await Promise.all([form.dataset.regions, form.dataset.options].map(answerOf));
  if (asked !== country.value) return;
  offer(region, regions);
  offer(language, options.languages);
  categories.replaceChildren(...Object.entries(options.categories).map(categoryBox));
  form.dispatchEvent(new Event("htmx:afterSwap")); // which is how a draft hears of new fields
}

// What the server needs beside the edit, if the calendar is to follow the source.
function following() {
  const source = plan.querySelector("[data-follow]")?.dataset.follow;
  const dates = (boxes) => boxes.map((box) => box.value);
  const [leave_out, include] = [dates(unticked("added", "renamed", "removed")), dates(ticked("left_out"))];
  return source && { follow: JSON.stringify({ source: JSON.parse(source), leave_out, include }) };
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  preview();
});

form.addEventListener("change", ({ target, restored }) => {
  // A file that was chosen earlier is not sent along with another source.
  form.elements.file.disabled = form.elements.source.value !== "file";
  if (target.name === "country") offerWhatTheCountryHas({ restored }).catch((error) => alert(error.message));
  if (["source", "file", "country", "url"].includes(target.name)) decisions.clear();
  if (!plan.querySelector(".empty") || form.elements[form.elements.source.value].value) preview(target);
});

plan.addEventListener("change", ({ target }) => {
  if (!target.closest("[data-effect]")) return;
  const boxes = target.closest(".all") ? target.closest("details").querySelectorAll(".lines input") : [target];
  for (const box of boxes) decisions.set(keyOf(box), (box.checked = target.checked));
  followTicks();
});

plan.addEventListener("click", ({ target }) => {
  if (target.id !== "open-review") return;
  const edit = {
    seen: Number(plan.querySelector("[data-seen]").dataset.seen),
    put: ticked("added", "renamed", "left_out").map((box) => ({
      date: box.value,
      name: box.dataset.name,
      worked: box.dataset.kind === "working_day",
    })),
    remove: ticked("removed").map((box) => box.value),
  };
  const renamed = new Set(ticked("renamed").map((box) => box.value));
  const onSaved = (request) => {
    form.dispatchEvent(new Event("saved"));
    location.assign(request ?? form.dataset.grid);
  };
  const extra = following();
  dialog.dataset.save = extra ? form.dataset.follow : plainSave;
  dialog.querySelector("#will-follow")?.remove();
  if (extra) dialog.querySelector("#summary").after(Object.assign(plan.querySelector("#follows").cloneNode(true), { id: "will-follow" }));
  review(edit, { renamed, imported: true, extra, onSaved });
});
