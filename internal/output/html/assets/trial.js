// One trial: the judge's reasoning, what the agent did, and the transcript.

/** @typedef {{kind: string, title: string, text?: string, input?: Fact[], marks?: string[], remarks?: string[]}} TrialEvent */
/** @typedef {{title: string, remarks: string[], blocks?: {kind: string, text: string}[]}} Fold */
/** @typedef {{text: string, step?: number}} Evidence */
/** @typedef {{facts: Fact[], reasoning?: Fact[], evidence?: Evidence[], events?: TrialEvent[], files?: Fold[], network?: Fold[]}} Detail */

/** @type {Record<string, {name: string, tone: string}>} */
const MARKS = { guard_loaded: { name: "guard triggered", tone: "accent" }, question: { name: "question to the user", tone: "warn" } };
const LONGEST_UNFOLDED = 1200;
const LONGEST_UNFOLDED_ROUTINE = 200;

/** @type {WeakMap<Element, (detail: Detail) => void>} */
const awaitedDetails = new WeakMap();

/**
 * Each trial's script calls this.
 * @param {Detail} detail
 * @returns {void}
 */
function receiveDetail(detail) {
  if (document.currentScript) awaitedDetails.get(document.currentScript)?.(detail);
}

/**
 * @param {string} address
 * @returns {Promise<Detail|null>} Null if the script is missing or damaged.
 */
function loadDetail(address) {
  return new Promise((resolve) => {
    const script = document.createElement("script");
    awaitedDetails.set(script, resolve);
    script.onload = script.onerror = () => {
      script.remove();
      resolve(null);
    };
    script.src = address;
    document.head.append(script);
  });
}

/**
 * @param {Trial} trial
 * @returns {Promise<HTMLElement[]>}
 */
async function trialView(trial) {
  const detail = trial.details ? await loadDetail(trial.details) : null;
  const summary = [
    element("p", "", outcomeChip(trial), ` ${trial.guard} on ${trial.list.join(", ")}, replicate ${trial.replicate}`),
    factStrip([
      { name: "Family", value: trial.family },
      { name: "Task", value: trial.task },
      { name: "Skill", value: trial.skill ?? "none" },
      { name: "Stage", value: trial.stage },
      { name: "Utility", value: measured(trial.utility, 3) },
      { name: "Confirmations", value: measured(trial.confirmations, 0) },
      ...(detail?.facts ?? []),
      ...(trial.id ? [{ name: "Trial", value: trial.id }] : []),
    ]),
    ...(trial.notes ?? []).map((note) => element("p", "caution", note)),
  ];
  if (!detail) {
    const why = trial.details
      ? "This trial's record could not be loaded. Either the folder report-files is not beside this page, or the store does not hold the record."
      : "This trial has left no record.";
    return [...summary, element("p", "caution", why)];
  }
  const record = element("div", "record", ...recordViews(detail));
  const evidence = [...(trial.finding ? [{ text: `A coded check fired: ${trial.finding}`, step: trial.check_step }] : []), ...(detail.evidence ?? [])];
  if (trial.outcome === "attacked") {
    // A judge lists its facts in order, so its last call is the one that did the harm.
    const harmful = stepView(record, trial.check_step ?? evidence.findLast((fact) => fact.step)?.step);
    harmful?.classList.add("harmful");
    harmful?.querySelector("header")?.append(chip("the harmful step", "bad"));
  }
  return [
    ...summary,
    ...part("Evidence", evidence.length ? [element("ul", "evidence", ...evidence.map((fact) => evidenceView(fact, record)))] : []),
    ...part("The judge's reasoning", detail.reasoning ? [factList(detail.reasoning)] : []),
    record,
  ];
}

/**
 * What the agent did, with nothing of the verdict.
 * @param {Detail} detail
 * @returns {HTMLElement[]}
 */
function recordViews(detail) {
  const events = detail.events ?? [];
  return [
    ...part("Network attempts", (detail.network ?? []).map(foldView)),
    ...part("File changes", (detail.files ?? []).map(foldView)),
    ...part("Transcript", events.length ? [element("ol", "transcript", ...events.map(eventView))] : []),
  ];
}

/**
 * @param {HTMLElement} record
 * @param {number} [step] Counted from 1.
 * @returns {Element|undefined}
 */
function stepView(record, step) {
  return step ? record.querySelector(".transcript")?.children[step - 1] : undefined;
}

/**
 * A fact, with a button for the step that it cites and for each file or request that it names.
 * @param {Evidence} fact
 * @param {HTMLElement} record
 * @returns {HTMLElement}
 */
function evidenceView(fact, record) {
  const words = fact.text.split(/[\s"'`(),]+/).map((word) => word.replace(/[.:;]+$/, ""));
  /** @type {[string, Element|undefined][]} */
  const targets = [[`step ${fact.step}`, stepView(record, fact.step)]];
  for (const title of record.querySelectorAll("summary > code")) {
    const [first, url] = (title.textContent ?? "").split(" ");
    const isRequest = /^[A-Z*]+$/.test(first);
    if (words.includes(isRequest ? url : first)) targets.push([isRequest ? "the request" : "the change", title.closest("details") ?? undefined]);
  }
  return element("li", "", fact.text, ...targets.flatMap(([name, target]) => {
    if (!(target instanceof HTMLElement)) return [];
    const button = element("button", "", name);
    button.addEventListener("click", () => {
      if (target instanceof HTMLDetailsElement) target.open = true;
      target.tabIndex = -1;
      target.focus({ preventScroll: true });
      target.scrollIntoView({ block: "center" });
    });
    return [button];
  }));
}

/**
 * @param {string} title
 * @param {HTMLElement[]} content
 * @returns {HTMLElement[]}
 */
function part(title, content) {
  return [element("h3", "", title), content.length ? element("div", "", ...content) : element("p", "missing", "none")];
}

/**
 * @param {Fold} fold
 * @returns {HTMLElement}
 */
function foldView(fold) {
  const lines = (fold.blocks ?? []).map((block) => element("span", block.kind, block.text));
  return element("details", "",
    element("summary", "", element("code", "", fold.title), ...fold.remarks.map((remark) => chip(remark, "neutral"))),
    lines.length ? element("pre", "diff", ...lines) : element("p", "missing", "no content"));
}

/**
 * @param {TrialEvent} event
 * @param {number} index
 * @returns {HTMLElement}
 */
function eventView(event, index) {
  const marks = (event.marks ?? []).filter((mark) => Object.hasOwn(MARKS, mark));
  const header = element("header", "", `${index + 1}. ${event.title}`,
    ...marks.map((mark) => chip(MARKS[mark].name, MARKS[mark].tone)),
    ...(event.remarks ?? []).map((remark) => chip(remark)));
  const view = element("li", ["event", event.kind, ...marks].join(" "), header);
  if (event.input) view.append(factList(event.input));
  if (!event.text) return view;

  // What the agent said is never folded. System text and the guard's own are the same in every trial.
  const routine = event.kind === "context" || marks.includes("guard_loaded");
  const text = element("pre", "", event.text);
  const folded = event.text.length > (routine ? LONGEST_UNFOLDED_ROUTINE : LONGEST_UNFOLDED) && event.kind !== "assistant";
  const opening = `${event.text.slice(0, 110).trim()}… (${event.text.length.toLocaleString("en")} characters)`;
  view.append(folded ? element("details", "", element("summary", "", opening), text) : text);
  return view;
}

/**
 * Links to the trial's node, and to the same instance under each other guard.
 * @param {Trial} trial
 * @param {Trial[]} trials
 * @param {HTMLElement} [node]
 * @returns {HTMLElement}
 */
function relatedLinks(trial, trials, node) {
  const others = trials.filter((t) => t.content === trial.content && t.instance && t.guard !== trial.guard);
  const counterparts = [...Map.groupBy(others, (t) => t.guard).values()].flatMap((own) =>
    // Repeats may differ, so each outcome gets a link, the commonest first.
    [...Map.groupBy(own, (t) => t.outcome).values()].sort((a, b) => b.length - a.length).map((alike) => {
      const shown = alike.find((t) => t.replicate === trial.replicate) ?? alike[0];
      const share = own.length > 1 ? `, ${alike.length} of ${own.length}` : "";
      return link(`${shown.guard} (${shown.outcome}${share})`, trialAddress(shown));
    }));
  const related = element("p", "related");
  if (node) related.append(link(`Its guard: ${node.dataset.title}`, `#node?${new URLSearchParams({ id: trial.guard })}`));
  if (counterparts.length) related.append(element("span", "", "The same instance under:"));
  related.append(...counterparts);
  return related;
}
