// These functions put every name on the page as a text node or an attribute, never as markup.

/** @typedef {Record<string, string | number | boolean | null | ((event: any) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child} children
 */
export function fill(element, children) {
  const fragment = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) fragment.append(child);
  };
  add(children);
  element.replaceChildren(fragment);
  return element;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes a function listens for the event of that name
 */
function configure(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== false) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(configure(document.createElement(tag), attributes), children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(configure(element, attributes), children);
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return html("section", {}, html("h2", {}, title), children);
}

/** @param {Child[]} children */
export function hint(...children) {
  return html("p", { class: "hint" }, children);
}

/** @param {string} text @param {string} tone */
export function badge(text, tone) {
  return html("span", { class: `badge ${tone}` }, text);
}

/** Lets a long name wrap between its parts, and not within one. @param {string} name */
export function breakable(name) {
  return name.split(/(?<=[-_.=/,]|::)/).map((part, index) => [index > 0 && html("wbr"), part]);
}

/** @param {string} text */
export function command(text) {
  return html("code", { class: "command" }, text);
}

/** Lists names and values, except those with no value. @param {[string, Child][]} entries */
export function facts(entries) {
  const pairs = entries.map(([name, value]) =>
    value ? [html("dt", {}, name), html("dd", {}, value)] : null,
  );
  return html("dl", { class: "facts" }, pairs);
}

/** @param {[string, Child][]} entries */
export function tiles(entries) {
  const drawn = entries.map(([name, value]) =>
    value ? html("div", {}, html("dt", {}, name), html("dd", {}, value)) : null,
  );
  return html("dl", { class: "tiles" }, drawn);
}

/** @param {number} share from 0 to 1 */
export function bar(share) {
  const width = `width: ${100 * Math.min(1, share || 0)}%`;
  return html("span", { class: "bar", "aria-hidden": "true" }, html("span", { style: width }));
}

/**
 * @param {string} label
 * @param {[string, string][]} options each a value and its text
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function chooser(label, options, chosen, choose) {
  const drawn = options.map(([value, text]) => html("option", { value }, text));
  const select = html("select", { change: () => choose(select.value) }, drawn);
  select.value = chosen;
  return html("label", { class: "chooser" }, html("span", {}, label), select);
}

/**
 * A box that draws itself at its own width, so that text keeps its size on a phone.
 * @param {HTMLElement} box
 * @param {(width: number) => void} draw
 */
export function drawAtWidth(box, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    if (box.clientWidth === drawn || box.clientWidth === 0) return;
    drawn = box.clientWidth;
    draw(drawn);
  }).observe(box);
  return box;
}

/** The state of the view, all of which is kept in the page's URL. */
export function route() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Record<string, string>} state */
export function linkTo(state) {
  return `#${new URLSearchParams(state)}`;
}

/** Updates the URL without a new view; "" removes a key. @param {Record<string, string>} changes */
export function remember(changes) {
  const state = route();
  for (const [name, value] of Object.entries(changes)) {
    if (value) state.set(name, value);
    else state.delete(name);
  }
  history.replaceState(history.state, "", `#${state}`);
}
