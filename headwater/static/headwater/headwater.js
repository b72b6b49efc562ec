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
