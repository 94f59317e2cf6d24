// Elements are built from text nodes alone, so no name is ever parsed as markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * @param {string} text
 * @param {string} label
 * @param {() => void} onClick
 */
export function button(text, label, onClick) {
  const made = element("button", { type: "button", "aria-label": label, title: label }, text);
  made.addEventListener("click", onClick);
  return made;
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {(index: number) => void} onChoice
 */
export function chooser(label, options, onChoice) {
  const made = element("select", { "aria-label": label });
  for (const option of options) made.append(element("option", {}, option));
  made.addEventListener("change", () => onChoice(made.selectedIndex));
  return made;
}

/**
 * @param {string} id
 * @param {{title: string, about?: Child, controls?: Child[], thinned?: string}} parts
 * @param {Child[]} content
 */
export function section(id, { title, about, controls = [], thinned }, ...content) {
  return element(
    "section",
    { id, "aria-label": title },
    element(
      "header",
      {},
      element("h2", {}, title),
      element("p", { class: "faint" }, about),
      element("div", { class: "controls" }, ...controls),
    ),
    ...content,
    thinned && element("p", { class: "thinned" }, thinned),
  );
}
