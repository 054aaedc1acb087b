"use strict";
// The Triggers page's selection, and the parts of the trigger form that follow what is typed.
{
  const all = (selector) => [...document.querySelectorAll(selector)];

  const showSelection = (changed) => {
    const boxes = all("[name=_selected_action]");
    const master = document.querySelector("[data-select-all]");
    if (changed === master) for (const box of boxes) box.checked = master.checked;
    const count = boxes.filter((box) => box.checked).length;
    master.checked = count === boxes.length;
    master.indeterminate = count > 0 && !master.checked;
    const bar = document.querySelector(".bulk");
    bar.hidden = count === 0;
    bar.querySelector("output").value = count;
  };

  // Arrow keys change a list at every step, so the keyboard applies its choice with the button.
  let byKeyboard = false;
  document.addEventListener("keydown", () => (byKeyboard = true));
  document.addEventListener("pointerdown", () => (byKeyboard = false));

  document.addEventListener("change", ({ target }) => {
    if (target.closest("#selection")) showSelection(target);
    if (!byKeyboard && target.matches("[data-submit-on-change] select")) target.form.requestSubmit();
  });

  // Enter on a checkbox would press the first bulk button.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("#selection input")) event.preventDefault();
  });

  const form = document.getElementById("trigger-form");

  const showFieldsThatApply = () => {
    const matches = ([name, pattern]) => new RegExp(`^(?:${pattern})$`).test(form.elements[name].value);
    for (const field of all("[data-applies-when]")) {
      field.hidden = !Object.entries(JSON.parse(field.dataset.appliesWhen)).every(matches);
    }
  };

  // Advanced starts from whatever the builder last made.
  const keepCronInStep = () => {
    const built = document.getElementById("preview")?.dataset.cron;
    if (built && form.elements.frequency.value !== "advanced") form.elements.cron.value = built;
  };

  if (form) {
    form.addEventListener("input", showFieldsThatApply);
    form.addEventListener("htmx:afterSwap", () => {
      showFieldsThatApply();
      keepCronInStep();
    });
    // The browser suggests only zones that hold the present text, so typing should replace it.
    form.elements.timezone.addEventListener("focus", ({ target }) => target.select());
    window.addEventListener("pageshow", showFieldsThatApply);
    // The page stays hidden until Alpine has started, and what is hidden cannot take the focus.
    window.addEventListener("load", () => {
      const field = form.querySelector(".field:has(.errorlist)");
      field?.querySelector("input, select, textarea")?.focus({ preventScroll: true });
      field?.scrollIntoView({ block: "center" });
    });
  }
}
