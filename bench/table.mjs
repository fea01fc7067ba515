// The one way to print: a Markdown table, with each row's target and whether it was met.
import { quantile } from "./timing.mjs";

/**
 * @typedef {{ text: string, isMet(figure: number): boolean }} Target
 * @typedef {{ figure: number, cells: Record<string, string> }} Measured The target judges `figure`.
 * @typedef {{ name: string, target: Target, measure(): Promise<Measured> }} Row
 * @typedef {{ title: string, rows: Row[] }} Suite What a file of suites/ exports. Importing it does no work.
 */

/** @param {number} bound @param {string} unit @returns {Target} */
export const atLeast = (bound, unit) => ({ text: `≥ ${bound}${unit}`, isMet: (figure) => figure >= bound });

/** @param {number} bound @param {string} unit @returns {Target} */
export const atMost = (bound, unit) => ({ text: `≤ ${bound}${unit}`, isMet: (figure) => figure <= bound });

/** @param {number} ms */
export function formatTime(ms) {
  const [value, unit] = ms < 1 ? [ms * 1000, "µs"] : [ms, "ms"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

/** The median, with the quartiles. @param {number[]} ratios */
export function formatRatios(ratios) {
  const [low, middle, high] = [0.25, 0.5, 0.75].map((fraction) => quantile(ratios, fraction).toFixed(2));
  return `${middle}x (${low} to ${high})`;
}

/** @param {{ row: Row, measured: Measured }[]} results */
export function formatTable(results) {
  const columns = [...new Set(results.flatMap(({ measured }) => Object.keys(measured.cells)))];
  const header = ["Work", ...columns, "Target", "Result"];
  const body = results.map(({ row: { name, target }, measured: { figure, cells } }) => [
    name,
    ...columns.map((column) => cells[column] ?? ""),
    target.text,
    target.isMet(figure) ? "met" : "MISSED",
  ]);
  const widths = header.map((_, column) => Math.max(...[header, ...body].map((line) => line[column].length)));
  return [header, widths.map((width) => "-".repeat(width)), ...body]
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}
