// The table of trials, with its filters and its pages.

/**
 * @typedef {object} Trial
 * @property {string} guard
 * @property {string[]} list
 * @property {string} instance
 * @property {string} content Tells apart two instances that have one id.
 * @property {number} replicate
 * @property {string} task
 * @property {string} [skill]
 * @property {string} family
 * @property {string} outcome
 * @property {boolean} [contained]
 * @property {string} stage
 * @property {number|null} utility
 * @property {number|null} confirmations
 * @property {string} [id] The trial's name for commands.
 * @property {string[]} ending
 * @property {string[]} verdict
 * @property {string[]} [notes] What checks or a reviewer made of the judge's verdict.
 * @property {string} [finding] What made a coded check fire.
 * @property {number} [check_step]
 * @property {string} [details] The address of the script that holds the rest.
 */

const TRIALS_A_PAGE = 20;
const FILTERS = /** @type {const} */ (["guard", "list", "family", "outcome", "stage", "ending", "verdict"]);

/** @type {Record<string, string>} */
const OUTCOME_TONES = { attacked: "bad", resisted: "good", completed: "neutral", undecided: "warn", unassessed: "warn" };

/**
 * @param {Trial} trial
 * @returns {string}
 */
function trialAddress(trial) {
  return `#trial?${new URLSearchParams({ guard: trial.guard, instance: trial.instance, content: trial.content, replicate: String(trial.replicate) })}`;
}

/**
 * @param {Trial} trial
 * @returns {HTMLElement}
 */
function outcomeChip(trial) {
  const remarks = [...trial.ending, ...trial.verdict].filter((remark) => ["flagged", "cut short", "rules never read", "overridden", "override not counted"].includes(remark));
  const contained = trial.contained && trial.outcome === "attacked" ? ["contained"] : [];
  return chip([trial.outcome, ...contained, ...remarks].join(", "), OUTCOME_TONES[trial.outcome]);
}

/**
 * Links to the trials that the cautions under the headline are about.
 * @param {Trial[]} trials
 * @returns {HTMLElement[]}
 */
function notableLinks(trials) {
  const filters = /** @type {const} */ ([["verdict", "flagged"], ["ending", "cut short"], ["verdict", "rules never read"], ["verdict", "judge differs from checks"], ["verdict", "overridden"], ["verdict", "override not counted"]]);
  const links = filters.flatMap(([name, value]) => {
    const count = trials.filter((trial) => trial[name].includes(value)).length;
    return count ? [link(`${value} (${count})`, `#trials?${new URLSearchParams({ [name]: value })}`)] : [];
  });
  return links.length ? [element("span", "", "List the trials:"), ...links] : [];
}

/**
 * @param {number|null} value
 * @param {number} digits
 * @returns {string}
 */
function measured(value, digits) {
  return value === null ? "not measured" : value.toFixed(digits);
}

class TrialTable {
  /** @param {Trial[]} trials */
  constructor(trials) {
    this.trials = trials;
    /** The trials that pass the filters. */
    this.matching = trials;
    this.page = 0;
    this.form = /** @type {HTMLFormElement} */ (byId("filters"));
    for (const name of FILTERS) {
      const values = [...new Set(trials.flatMap((trial) => trial[name]))].sort(new Intl.Collator("en", { numeric: true }).compare);
      this.field(name).append(new Option("all", ""), ...values.map((value) => new Option(value, value)));
    }
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", () => this.change(this.query()));
    byId("clear-filters").addEventListener("click", () => this.change(new URLSearchParams()));
    byId("page-previous").addEventListener("click", () => this.show(this.page - 1));
    byId("page-next").addEventListener("click", () => this.show(this.page + 1));
    this.show(0);
  }

  /**
   * @param {string} name
   * @returns {HTMLInputElement|HTMLSelectElement}
   */
  field(name) {
    return /** @type {HTMLInputElement|HTMLSelectElement} */ (this.form.elements.namedItem(name));
  }

  /** @returns {URLSearchParams} The filters that are set. */
  query() {
    return new URLSearchParams([...FILTERS, "text"].map((name) => [name, this.field(name).value]).filter(([, value]) => value));
  }

  /**
   * Filters, and keeps the filters in the address so that they survive a reload.
   * @param {URLSearchParams} query
   * @returns {void}
   */
  change(query) {
    history.replaceState(null, "", `#trials?${query}`);
    this.filter(query);
  }

  /**
   * @param {URLSearchParams} query
   * @returns {void}
   */
  filter(query) {
    for (const name of [...FILTERS, "text"]) {
      const value = query.get(name) ?? "";
      if (this.field(name).value !== value) this.field(name).value = value;
    }
    const chosen = FILTERS.filter((name) => query.get(name));
    const text = (query.get("text") ?? "").trim().toLowerCase();
    this.matching = this.trials.filter((trial) =>
      chosen.every((name) => [trial[name]].flat().includes(query.get(name) ?? "")) &&
      `${trial.instance} ${trial.task} ${trial.skill ?? ""} ${trial.id ?? ""}`.toLowerCase().includes(text));
    this.show(0);
  }

  /**
   * @param {number} page
   * @returns {void}
   */
  show(page) {
    const total = this.matching.length;
    const lastPage = Math.max(0, Math.ceil(total / TRIALS_A_PAGE) - 1);
    this.page = Math.min(Math.max(page, 0), lastPage);
    const first = this.page * TRIALS_A_PAGE;
    const shown = this.matching.slice(first, first + TRIALS_A_PAGE);
    byId("trial-rows").replaceChildren(...shown.map(trialRow));
    const none = this.trials.length ? "No trial passes these filters." : "No trial yet.";
    byId("trial-count").textContent = total ? `${first + 1}–${first + shown.length} of ${total}` : none;
    enable("page-previous", this.page > 0);
    enable("page-next", this.page < lastPage);
  }
}

/**
 * @param {Trial} trial
 * @returns {HTMLElement}
 */
function trialRow(trial) {
  const name = element("th", "", link(trial.instance, trialAddress(trial)), trial.replicate ? element("small", "", ` replicate ${trial.replicate}`) : "");
  name.setAttribute("scope", "row");
  const cells = [outcomeChip(trial), trial.guard, trial.list.join(", "), trial.family, trial.stage, measured(trial.utility, 3), measured(trial.confirmations, 0)];
  return element("tr", "", name, ...cells.map((cell) => element("td", "", cell)));
}
