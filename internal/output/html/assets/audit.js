// The page on which a reviewer labels one trial.

/**
 * @param {HTMLElement} place Where the trial goes.
 * @returns {Promise<void>}
 */
async function startLabelling(place) {
  const detail = await loadDetail(place.dataset.details ?? "");
  if (!detail) {
    place.append(element("p", "caution", "This trial's record could not be loaded."));
    return;
  }
  place.append(factStrip(detail.facts.filter((fact) => ["Ending", "Tokens", "Time"].includes(fact.name))), ...recordViews(detail));
  // Keys work only once the trial is shown, so that a held key cannot label the next one unseen.
  document.addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement) return;
    [...byId("audit-label").querySelectorAll("button")].find((button) => button.getAttribute("aria-keyshortcuts") === event.key)?.click();
  });
}
