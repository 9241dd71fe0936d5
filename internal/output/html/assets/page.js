// Starts the page. Its address says what is open: #node?id=, #trial?guard=, or a section with the filters, as in #trials?.

const REFRESH_MS = 15000;

/** @returns {void} */
function startReport() {
  const table = new TrialTable(JSON.parse(byId("trial-data").textContent ?? "[]"));
  const nodes = [...document.querySelectorAll("template")];
  const drawer = new Drawer(() => {
    if (/^#(node|trial)\?/.test(location.hash)) history.replaceState(null, "", `#trials?${table.query()}`);
  });

  /**
   * @param {boolean} mayScroll
   * @returns {Promise<void>}
   */
  async function route(mayScroll) {
    const [view, search] = location.hash.split("?");
    const query = new URLSearchParams(search);
    if (view === "#node" || view === "#trial") keepFilters(view, query);
    const address = location.hash;
    const node = view === "#node" && nodes.find((n) => n.dataset.node === query.get("id"));
    const trial = view === "#trial" && table.trials.find((t) =>
      t.guard === query.get("guard") && String(t.replicate) === query.get("replicate") &&
      (query.has("content") ? t.content === query.get("content") : t.instance === query.get("instance")));
    if (node) {
      drawer.open(node.dataset.title ?? "", [node.content.cloneNode(true)], neighboursOf(nodes, node, (n) => `#node?id=${n.dataset.node}`));
    } else if (trial) {
      const content = await trialView(trial);
      content.splice(1, 0, relatedLinks(trial, table.trials, nodes.find((n) => n.dataset.node === trial.guard)));
      if (location.hash === address) drawer.open(trial.instance, content, neighboursOf(table.matching, trial, trialAddress));
    } else {
      drawer.dialog.close();
      if (search === undefined) {
        // The menu's links name only a section, so put the filters back into the address.
        if (view && String(table.query())) history.replaceState(null, "", `${view}?${table.query()}`);
        return;
      }
      // Going back from a trial keeps the page of the table, and the focus on its row.
      const changed = String(query) !== String(table.query());
      if (changed) table.filter(query);
      if (mayScroll && view !== "#trials") document.getElementById(view.slice(1))?.scrollIntoView();
      else if (mayScroll && changed) showTrials();
    }
  }

  /**
   * Takes the filters from the address of a node or a trial, or puts them into one that has none.
   * @param {string} view
   * @param {URLSearchParams} query
   * @returns {void}
   */
  function keepFilters(view, query) {
    const [given, current] = [query.get("filters"), String(table.query())];
    if (given !== null && given !== current) table.filter(new URLSearchParams(given));
    if (given === null && current) history.replaceState(null, "", `${view}?${query}&${new URLSearchParams({ filters: current })}`);
  }

  /** @returns {void} */
  function showTrials() {
    byId("trials").focus({ preventScroll: true });
    byId("trials").scrollIntoView();
  }

  addEventListener("hashchange", () => route(true));
  // A link to the filters that are already set changes no address.
  document.addEventListener("click", (event) => {
    if (!(event.target instanceof Element) || !event.target.closest('a[href^="#trials?"]')) return;
    drawer.dialog.close();
    showTrials();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || drawer.dialog.open || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    table.field("text").focus();
  });
  byId("notable").append(...notableLinks(table.trials));
  centreTree();
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  route(arrival?.type !== "reload");
}

/**
 * Scrolls a tree that is wider than the screen to its best guard.
 * @returns {void}
 */
function centreTree() {
  const node = document.querySelector(".tree .contender") ?? document.querySelector(".tree .baseline");
  const frame = node?.closest(".scroll");
  if (node && frame) frame.scrollLeft = node.getBoundingClientRect().left - frame.getBoundingClientRect().left - frame.clientWidth / 2;
}

/** @returns {void} */
function startThemeSwitch() {
  const root = document.documentElement;
  // The window's name outlasts a reload, and unlike storage it is never refused to a page on disk.
  if (window.name === "light" || window.name === "dark") root.dataset.theme = window.name;
  byId("theme").addEventListener("click", () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    window.name = root.dataset.theme = dark ? "light" : "dark";
  });
}

/**
 * Reloads a live page, but not under someone who is reading what a reload would close.
 * The label says when that holds it back.
 * @param {HTMLInputElement} live
 * @returns {void}
 */
function startRefreshing(live) {
  let touched = false;
  for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, () => (touched = true), { passive: true });
  const reading = () => document.querySelector("dialog[open], main details[open]") !== null;
  // These events do not bubble.
  for (const type of ["toggle", "close"]) addEventListener(type, () => (byId("refresh-held").hidden = !reading()), { capture: true });
  setInterval(() => {
    if (live.checked && !touched && !reading() && !document.hidden) {
      history.replaceState({ focus: formFields().findIndex((field) => field === document.activeElement) }, "");
      location.reload();
    }
    touched = false;
  }, REFRESH_MS);
  formFields()[history.state?.focus]?.focus({ preventScroll: true });
}

/** @returns {HTMLElement[]} */
function formFields() {
  return [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("form input, form select, form button"))];
}

/**
 * Keeps the chosen runs in the address, so that a reload does not clear them.
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function startCompareForm(form) {
  form.addEventListener("input", () => {
    const chosen = [...form.querySelectorAll("select")].map((select) => ["run", select.value]);
    history.replaceState(null, "", `/?${new URLSearchParams(chosen)}`);
  });
}

startThemeSwitch();
if (document.getElementById("compare")) startCompareForm(/** @type {HTMLFormElement} */ (byId("compare")));
if (document.getElementById("trials")) startReport();
if (document.getElementById("audit-trial")) startLabelling(byId("audit-trial"));
if (document.getElementById("refresh")) startRefreshing(/** @type {HTMLInputElement} */ (byId("refresh")));
