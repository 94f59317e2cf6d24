import { nameOf } from "./data.js";
import { button, element } from "./dom.js";
import { shortNameOf } from "./names.js";
import { formatCount, formatShare } from "./units.js";

/** @import {Name} from "./data.js" */

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => number} value
 * @property {(value: number) => string} format
 * @property {boolean} [hasShare] Also shows each value as a share of the column's sum.
 */

const FIRST_ROWS = 15;
const FURTHER_ROWS = 200;

/**
 * @template Item
 * @param {Column<Item>} column
 * @param {Item} item
 * @param {number} sum
 */
function figureCell(column, item, sum) {
  const value = column.value(item);
  const cell = element("td", {}, value === 0 ? "" : column.format(value));
  if (!column.hasShare || value === 0) return cell;
  const share = formatShare(value, sum);
  const bar = element("span", { class: "share", role: "img", "aria-label": share, title: share });
  bar.style.setProperty("--share", share);
  cell.append(bar);
  return cell;
}

/**
 * A table of named items that sorts and filters. Columns of zeros are left out.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Name[]} namesOf They make up the first cell.
 * @param {Column<Item>[]} allColumns At first it is sorted by the first that has a share.
 */
export function sortableTable(items, namesOf, allColumns) {
  /** @param {Item} item */
  const titleOf = (item, spell = nameOf) => namesOf(item).map(spell).join(" ").trimEnd();
  const columns = allColumns.filter((column) => items.some((item) => column.value(item) !== 0));
  const sums = columns.map((column) => items.reduce((sum, item) => sum + column.value(item), 0));
  const filter = element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
  });
  const body = element("tbody");
  // Place 0 is the names'.
  let place = columns.findIndex((column) => column.hasShare) + 1;
  let isAscending = place === 0;
  let limit = FIRST_ROWS;

  const more = element("button", { type: "button", class: "more" });
  const heads = ["Name", ...columns.map((column) => column.title)].map((title, index) => {
    const sort = () => {
      [place, isAscending] = [index, place === index ? !isAscending : index === 0];
      fill();
    };
    return element("th", { scope: "col" }, button(title, `Sort by ${title}`, sort));
  });

  function fill() {
    const wanted = filter.value.trim().toLowerCase();
    const shown = items.filter((item) => titleOf(item).toLowerCase().includes(wanted));
    const value = columns[place - 1]?.value;
    shown.sort((a, b) => {
      const order = value ? value(a) - value(b) : titleOf(a).localeCompare(titleOf(b));
      return isAscending ? order : -order;
    });
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[place].setAttribute("aria-sort", isAscending ? "ascending" : "descending");
    body.replaceChildren(
      ...shown
        .slice(0, limit)
        .map((item) =>
          element(
            "tr",
            {},
            element("td", { title: titleOf(item) }, titleOf(item, shortNameOf)),
            ...columns.map((column, index) => figureCell(column, item, sums[index])),
          ),
        ),
    );
    more.hidden = shown.length <= limit;
    more.textContent = `Show more (${formatCount(shown.length - limit)} left)`;
  }

  filter.addEventListener("input", fill);
  more.addEventListener("click", () => {
    limit += FURTHER_ROWS;
    fill();
  });
  fill();
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  return { filter, content: [element("div", { class: "table" }, table), more] };
}
