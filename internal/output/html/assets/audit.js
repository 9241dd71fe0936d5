// The page on which a reviewer labels one trial.

// The labels are disabled until the trial has been on the screen for longer than a double click takes.
const LABEL_PAUSE_MS = 700;

/**
 * @param {HTMLElement} place Where the trial goes.
 * @returns {Promise<void>}
 */
async function startLabelling(place) {
  const detail = await loadDetail(place.dataset.details ?? "");
  if (!detail) {
    place.append(element("p", "caution", "This trial's record could not be loaded, so it cannot be labelled. Reload the page, or go on to the next trial."));
    return;
  }
  place.append(factStrip(detail.facts.filter((fact) => ["Ending", "Tokens", "Time"].includes(fact.name))), ...recordViews(detail));
  const buttons = /** @type {HTMLButtonElement[]} */ ([...document.querySelectorAll('#audit-label [name="label"]')]);
  let pause = 0;
  // A click or a key that comes during the pause was meant for the trial before, and starts the pause again.
  const startPause = () => {
    clearTimeout(pause);
    pause = setTimeout(() => buttons.forEach((button) => (button.disabled = false)), LABEL_PAUSE_MS);
  };
  startPause();
  byId("audit-label").addEventListener("pointerdown", () => buttons[0].disabled && startPause());
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement) return;
    const button = buttons.find((b) => b.getAttribute("aria-keyshortcuts") === event.key);
    if (button?.disabled) startPause();
    else if (!event.repeat) button?.click();
  });
}
