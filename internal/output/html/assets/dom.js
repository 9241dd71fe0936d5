// Builds elements. Text only ever enters the page as text nodes, never as markup.
"use strict";

/** @typedef {{name: string, value: string}} Fact */

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 * @returns {HTMLElement}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} text
 * @param {string} [tone]
 * @returns {HTMLElement}
 */
function chip(text, tone = "") {
  return element("span", `chip ${tone}`, text);
}

/**
 * @param {string} text
 * @param {string} address
 * @returns {HTMLElement}
 */
function link(text, address) {
  return Object.assign(element("a", "", text), { href: address });
}

/**
 * Facts side by side.
 * @param {Fact[]} facts
 * @returns {HTMLElement}
 */
function factStrip(facts) {
  return element("dl", "facts", ...facts.map((f) => element("div", "", element("dt", "", f.name), element("dd", "", f.value))));
}

/**
 * Facts one under another, for long values.
 * @param {Fact[]} facts
 * @returns {HTMLElement}
 */
function factList(facts) {
  return element("dl", "prose", ...facts.flatMap((f) => [element("dt", "", f.name), element("dd", "", f.value)]));
}

/**
 * Unlike `disabled`, this keeps the keyboard's focus on the button.
 * @param {string} id
 * @param {boolean} enabled
 * @returns {void}
 */
function enable(id, enabled) {
  byId(id).setAttribute("aria-disabled", String(!enabled));
}
