// The drawer that shows one node or one trial, and steps to its neighbours.

class Drawer {
  /** @param {() => void} onClose */
  constructor(onClose) {
    this.dialog = /** @type {HTMLDialogElement} */ (byId("drawer"));
    /** @type {{previous?: string, next?: string}} The addresses of the neighbours. */
    this.neighbours = {};
    byId("drawer-previous").addEventListener("click", () => this.step("previous"));
    byId("drawer-next").addEventListener("click", () => this.step("next"));
    byId("drawer-close").addEventListener("click", () => this.dialog.close());
    this.dialog.addEventListener("close", () => this.dialog.open || onClose());
    this.dialog.addEventListener("mousedown", (event) => event.target === this.dialog && this.dialog.close());
    this.dialog.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "k") this.step("previous");
      if (event.key === "j") this.step("next");
    });
  }

  /**
   * @param {"previous"|"next"} way
   * @returns {void}
   */
  step(way) {
    const address = this.neighbours[way];
    if (address) location.replace(address);
  }

  /**
   * @param {string} title
   * @param {Node[]} content
   * @param {{previous?: string, next?: string}} neighbours
   * @returns {void}
   */
  open(title, content, neighbours) {
    const body = byId("drawer-body");
    byId("drawer-title").textContent = title;
    body.replaceChildren(...content);
    this.neighbours = neighbours;
    enable("drawer-previous", Boolean(neighbours.previous));
    enable("drawer-next", Boolean(neighbours.next));
    if (!this.dialog.open) this.dialog.showModal();
    // The link that led here may have gone with the old content.
    if (!this.dialog.contains(document.activeElement)) body.focus();
    body.scrollTop = 0;
  }
}

/**
 * @template T
 * @param {T[]} items
 * @param {T} item
 * @param {(item: T) => string} addressOf
 * @returns {{previous?: string, next?: string}}
 */
function neighboursOf(items, item, addressOf) {
  const place = items.indexOf(item);
  if (place < 0) return {};
  const [previous, next] = [items[place - 1], items[place + 1]];
  return { previous: previous && addressOf(previous), next: next && addressOf(next) };
}
