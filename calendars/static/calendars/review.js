// The dialog that shows an edit's effect on triggers, asks for a reason, and saves.
const dialog = document.getElementById("review");
const part = (id) => document.getElementById(id);
const DATES_NAMED = 6;

export const { waiting, failed } = dialog.dataset;
export const pageVersion = Number(dialog.dataset.seen);

// The answer's text, or null if the server is away or has signed us out.
export async function post(url, body) {
  const token = document.querySelector("[name=csrfmiddlewaretoken]").value;
  const response = await fetch(url, { method: "POST", body, headers: { "X-CSRFToken": token } }).catch(() => null);
  return response?.ok && !response.redirected ? response.text() : null;
}

function formOf(values) {
  const form = new FormData();
  for (const [name, value] of Object.entries(values)) form.set(name, value);
  return form;
}

function summarise(edit, renamed) {
  const marked = edit.put.filter((day) => !renamed.has(day.date));
  const lists = {
    off: marked.filter((day) => !day.worked).map((day) => day.date),
    worked: marked.filter((day) => day.worked).map((day) => day.date),
    renamed: [...renamed],
    removed: edit.remove,
  };
  for (const row of part("summary").children) {
    const value = row.querySelector("dd");
    const dates = lists[row.dataset.part]?.toSorted();
    if (!dates) value.textContent = edit.weekdayNames ? edit.weekdayNames.join(", ") || value.dataset.none : "";
    else if (dates.length > DATES_NAMED) value.textContent = `${dates[0]} … ${dates.at(-1)} (${dates.length})`;
    else value.textContent = dates.join(", ");
    row.hidden = !value.textContent;
  }
}

async function save(values, onSaved) {
  part("save").disabled = true;
  const answer = await post(dialog.dataset.save, formOf({ ...values, reason: part("reason").value }));
  const refusal = answer === null ? failed : JSON.parse(answer).refusal;
  if (!refusal) return onSaved();
  Object.assign(part("refusal"), { textContent: refusal, hidden: false });
  part("save").disabled = false;
}

export async function review(edit, { renamed, imported = false, onSaved }) {
  const values = { edit: JSON.stringify({ ...edit, weekdayNames: undefined }), imported };
  summarise(edit, renamed);
  part("effects").textContent = waiting;
  part("refusal").hidden = part("save").disabled = true;
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    save(values, onSaved);
  };
  dialog.showModal();
  const effects = await post(dialog.dataset.preview, formOf(values));
  if (effects === null) part("effects").textContent = failed;
  else part("effects").innerHTML = effects;
  part("save").disabled = effects === null;
}

part("keep-editing").addEventListener("click", () => dialog.close());
