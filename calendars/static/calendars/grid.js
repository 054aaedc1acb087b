// The year grid. Edits stay in the page until they are reviewed, and only what differs is sent.
import { forgetDraft, keepDraft, readDraft } from "./drafts.js";
import { ask, pageVersion, review } from "./review.js";

const grid = document.getElementById("grid");
const list = document.getElementById("listed");
const reason = document.getElementById("reason");
const weekdays = [...document.querySelectorAll("#weekly input")];
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7, PageUp: -28, PageDown: 28 };
const known = new Map(); // by date: the days of every year that has been shown
let days = []; // those of the year on show
let current = null;
let lastMarked = null;
let saved = false; // or discarded
let restoring = true;

const isWeeklyOff = (day) => weekdays.some((box) => box.checked && box.value === day.cell.dataset.weekday);
const isEdited = (day) => day.mark !== day.saved.mark || (day.mark !== "" && day.name !== day.saved.name);
const weekdaysEdited = () => weekdays.some((box) => box.checked !== box.defaultChecked);
const editedDays = () => [...known.values()].filter(isEdited);
const editCount = () => editedDays().length + weekdaysEdited();
// A date that is as an included calendar has it needs no entry of its own.
const isInherited = (day) => day.inherited?.mark === day.mark && day.inherited.name === day.name;
const isOwn = (day) => day.mark && !isInherited(day);
const originOf = (day) => (!isEdited(day) ? day.origin : isInherited(day) && day.inherited.origin) || "";
const dayOf = (element) => days.find((day) => day.cell === element);

// A holiday on a weekend is common and harmless, so "worked" takes a second press.
function nextMark(day) {
  if (day.inherited) return day.mark === "off" ? "worked" : "off";
  if (day.mark === "") return "off";
  return day.mark === "off" && isWeeklyOff(day) ? "worked" : "";
}

function moveTo(day) {
  if (current) current.cell.tabIndex = -1;
  current = day;
  day.cell.tabIndex = 0;
}

function drawCell(day) {
  const state = list.dataset[day.mark || (isWeeklyOff(day) ? "weekly" : "")];
  day.cell.dataset.mark = day.mark;
  day.cell.title = day.mark && [day.name, originOf(day) && `(${originOf(day)})`].filter(Boolean).join(" ");
  day.cell.toggleAttribute("data-origin", Boolean(originOf(day)));
  day.cell.ariaLabel = [day.cell.dataset.label, state, day.cell.title].filter(Boolean).join(", ");
  day.cell.classList.toggle("weekly", isWeeklyOff(day));
  day.cell.classList.toggle("edited", isEdited(day));
}

function rowFor(day) {
  const row = document.getElementById("listed-day").content.firstElementChild.cloneNode(true);
  const [when, name, remove, origin] = row.children;
  origin.textContent = originOf(day);
  remove.style.visibility = day.inherited && originOf(day) === day.inherited.origin ? "hidden" : "";
  row.dataset.mark = day.mark;
  when.textContent = day.cell.dataset.short;
  Object.assign(name, { value: day.name, id: `name-${day.date}`, ariaLabel: `${name.placeholder}: ${day.cell.dataset.label}` });
  remove.ariaLabel = `${remove.title}: ${day.cell.dataset.label}`;
  name.addEventListener("input", () => {
    day.name = name.value.trim();
    origin.textContent = originOf(day);
    drawCell(day);
    drawCount();
  });
  name.addEventListener("keydown", (event) => ["Enter", "Escape"].includes(event.key) && backToGrid(event, day));
  remove.addEventListener("click", (event) => {
    setMark(day, "");
    draw();
    backToGrid(event, day);
  });
  return row;
}

function backToGrid(event, day) {
  event.preventDefault();
  moveTo(day);
  day.cell.focus();
}

function drawCount() {
  document.getElementById("edit-count").textContent = editCount() ? `(${editCount()})` : "";
  document.getElementById("open-review").disabled = restoring || !editCount();
  keep();
}

function keep() {
  if (restoring || saved) return;
  if (!editCount()) return forgetDraft();
  keepDraft({
    days: editedDays().map(({ date, mark, name, saved }) => ({ date, mark, name, saved })),
    weekdays: weekdays.filter((box) => box.checked !== box.defaultChecked).map((box) => [box.value, box.checked]),
    reason: reason.value,
  });
}

function draw() {
  days.forEach(drawCell);
  list.replaceChildren(...days.filter((day) => day.mark).map(rowFor));
  document.getElementById("none-listed").hidden = list.childElementCount > 0;
  drawCount();
}

// An inherited date cannot be removed here, so without a mark of its own it is as it was inherited.
function setMark(day, mark) {
  if (day.inherited && (!mark || mark === day.inherited.mark)) Object.assign(day, { mark: day.inherited.mark, name: day.inherited.name });
  else day.mark = mark;
}

function mark(day, asRange) {
  if (asRange && lastMarked) {
    const [first, last] = [lastMarked.date, day.date].sort();
    const range = [...known.values()].filter((each) => first <= each.date && each.date <= last);
    // Only a weekly day off or an inherited date can be a worked exception.
    const mayBeWorked = range.filter((each) => each.inherited || isWeeklyOff(each));
    for (const each of lastMarked.mark === "worked" ? mayBeWorked : range) setMark(each, lastMarked.mark);
  } else {
    setMark(day, nextMark(day));
  }
  lastMarked = day;
  moveTo(day);
  draw();
}

function daysIn(year) {
  return [...year.querySelectorAll(".day")].map((cell) => {
    const { date, mark, name, origin, inheritedMark, inheritedName, inheritedOrigin } = cell.dataset;
    const saved = { mark, name };
    const inherited = inheritedMark && { mark: inheritedMark, name: inheritedName, origin: inheritedOrigin };
    if (!known.has(date)) known.set(date, { date, saved, origin, inherited, ...saved });
    return Object.assign(known.get(date), { cell });
  });
}

const fetchYear = async (url) => new DOMParser().parseFromString(await ask(url), "text/html");

function takeUpYear() {
  days = daysIn(grid);
  moveTo(days.find((day) => day.cell.ariaCurrent) ?? days[0]);
  draw();
}

// Turned in place, so that a closure over the new year is one edit.
async function turnYear(link) {
  const page = await fetchYear(link.href).catch((error) => alert(error.message));
  if (!page) return;
  for (const id of ["grid", "years", "listed-title"]) {
    document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
  }
  history.replaceState(null, "", link.href);
  document.querySelector(`#years [rel=${link.rel}]`)?.focus();
  takeUpYear();
}

document.getElementById("years").addEventListener("click", (event) => {
  if (!event.target.rel || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  turnYear(event.target);
});

grid.addEventListener("click", (event) => dayOf(event.target) && mark(dayOf(event.target), event.shiftKey));

grid.addEventListener("keydown", (event) => {
  const day = dayOf(event.target);
  if (!day || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in STEPS) {
    backToGrid(event, days[days.indexOf(day) + STEPS[event.key]] ?? day);
  } else if (event.key.toLowerCase() === "n") {
    event.preventDefault();
    if (!day.mark) mark(day, false);
    document.getElementById(`name-${day.date}`).select();
  }
});

document.getElementById("weekly").addEventListener("change", draw);

document.getElementById("open-review").addEventListener("click", () => {
  const edited = editedDays();
  const off = weekdays.filter((box) => box.checked);
  const edit = {
    seen: pageVersion,
    put: edited.filter(isOwn).map(({ date, name, mark }) => ({ date, name, worked: mark === "worked" })),
    remove: edited.filter((day) => !isOwn(day)).map((day) => day.date),
    ...(weekdaysEdited() && { weekly_days_off: off.map((box) => box.value), weekdayNames: off.map((box) => box.ariaLabel) }),
  };
  const renamed = new Set(edited.filter((day) => day.mark === day.saved.mark).map((day) => day.date));
  review(edit, {
    renamed,
    onSaved: startAfresh,
  });
});

function startAfresh(page) {
  saved = true;
  forgetDraft();
  if (page) location.assign(page);
  else location.reload();
}

// The edits go on top of the calendar as it is stored, and the user is told where the two collide.
async function restore(draft) {
  const years = new Set(draft.days.filter(({ date }) => !known.has(date)).map(({ date }) => date.slice(0, 4)));
  for (const year of years) daysIn((await fetchYear(`?year=${year}`)).getElementById("grid"));
  const overtaken = [];
  for (const { date, mark, name, saved: seen } of draft.days) {
    const day = Object.assign(known.get(date), { mark, name });
    if (isEdited(day) && (seen.mark !== day.saved.mark || seen.name !== day.saved.name)) overtaken.push(date);
  }
  for (const [value, checked] of draft.weekdays) weekdays.find((box) => box.value === value).checked = checked;
  reason.value = draft.reason;
  document.getElementById("draft-restored").hidden = !editCount();
  document.querySelector("#overtaken b").textContent = overtaken.join(", ");
  document.getElementById("overtaken").hidden = !overtaken.length;
}

reason.addEventListener("input", keep);
document.getElementById("discard-draft").addEventListener("click", () => startAfresh());

addEventListener("beforeunload", (event) => editCount() && !saved && event.preventDefault());

takeUpYear();
const draft = readDraft();
try {
  if (draft) await restore(draft);
  restoring = false;
  if (editCount()) draw();
} catch (error) {
  // A further edit would take the place of the draft.
  for (const part of [grid, list, ...weekdays]) part.inert = true;
  alert(`${error.message} ${document.getElementById("review").dataset.reload}`);
}
