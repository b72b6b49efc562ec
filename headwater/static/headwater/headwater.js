// The little behaviour that HTML and htmx do not give. The Content-Security-Policy allows no inline handlers.

const confirmed = (element) => !element.dataset.confirm || window.confirm(element.dataset.confirm);

document.addEventListener("submit", (event) => {
  if (!confirmed(event.target)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-submit]")) return;
  if (confirmed(target)) {
    target.closest("label")?.setAttribute("aria-busy", "true");
    target.form.requestSubmit();
  } else {
    target.value = "";
  }
});

const closeMenus = (except) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
};
document.addEventListener("click", ({ target }) => closeMenus(target));
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  // A request that a newer one replaced has no verdict.
  if (detail.successful !== undefined) document.getElementById("offline").hidden = detail.successful;
});
document.addEventListener("htmx:sendError", () => (document.getElementById("offline").hidden = false));

// The template editor's lists put what is picked where the cursor is.
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-insert-into]") || !target.value) return;
  const editor = document.getElementById(target.dataset.insertInto);
  const before = editor.value.slice(0, editor.selectionStart);
  const insideTag = before.lastIndexOf("{{") > before.lastIndexOf("}}") || before.lastIndexOf("{%") > before.lastIndexOf("%}");
  const isFilter = target.value.startsWith("|");
  if (isFilter && !insideTag && before.endsWith("}}")) editor.setSelectionRange(before.length - 2, before.length - 2);
  const text = insideTag || isFilter ? `${target.value} ` : `{{ ${target.value} }}`;
  editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
  target.value = "";
  editor.focus();
  editor.dispatchEvent(new Event("input", { bubbles: true }));
});
