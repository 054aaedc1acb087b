"use strict";
// Each change of the form is previewed in place, so that the browser keeps the chosen file.
{
  const form = document.getElementById("upload");
  const preview = document.getElementById("preview");
  let latest = 0;

  const notice = (text, tone) => Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: text });

  const fetchPreview = async () => {
    const response = await fetch(location.pathname, { method: "POST", body: new FormData(form) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return [...page.getElementById("preview").childNodes];
  };

  form.addEventListener("change", async () => {
    if (!form.elements.file.files.length) return;
    const turn = ++latest;
    preview.replaceChildren(notice(form.dataset.reading, "busy"));
    const shown = await fetchPreview().catch(() => [notice(form.dataset.failed, "bad")]);
    if (turn === latest) preview.replaceChildren(...shown);
  });

  // Browsers report no change when a mended file is chosen again under the same name.
  form.elements.file.addEventListener("click", (event) => {
    event.target.value = "";
    preview.replaceChildren();
  });

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("click", (event) => {
    if (event.target.id !== "confirm") return;
    event.target.disabled = true; // a double click must not add the items twice
    form.action = "?confirmed";
    form.submit();
  });
}
