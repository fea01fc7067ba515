// Draws speed-ups as an SVG bar chart for the docs.
import { writeFileSync } from "node:fs";

const [LEFT, TOP, ROW, WIDTH] = [210, 56, 46, 720];

/**
 * @param {string} file A name in docs/.
 * @param {string} title
 * @param {[string, string]} series The names of each row's two bars.
 * @param {{ name: string, bars: [number, number] }[]} rows
 */
export function writeChart(file, title, series, rows) {
  const colours = ["#1f6feb", "#afb8c1"];
  const scale = (WIDTH - LEFT - 60) / Math.max(...rows.flatMap(({ bars }) => bars));
  const bottom = TOP + rows.length * ROW;
  /** @param {number} x @param {number} y @param {string} content */
  const text = (x, y, content, attributes = "") => `<text x="${x.toFixed(0)}" y="${y}"${attributes}>${content}</text>`;
  /** @param {number} x @param {number} y @param {number} width @param {number} colour */
  const bar = (x, y, width, colour) =>
    `<rect x="${x}" y="${y}" width="${width.toFixed(0)}" height="15" fill="${colours[colour]}"/>`;
  const shapes = [
    `<rect width="100%" height="100%" fill="#fff"/>`,
    text(12, 20, title, ' font-weight="bold"'),
    ...series.flatMap((name, n) => [bar(LEFT + n * 130, 30, 15, n), text(LEFT + n * 130 + 20, 42, name)]),
    ...rows.flatMap(({ name, bars }, row) => [
      text(LEFT - 8, TOP + row * ROW + 21, name, ' text-anchor="end"'),
      ...bars.flatMap((ratio, n) => [
        bar(LEFT, TOP + row * ROW + n * 17, ratio * scale, n),
        text(LEFT + ratio * scale + 5, TOP + row * ROW + n * 17 + 12, `${ratio.toFixed(2)}x`),
      ]),
    ]),
    `<path d="M${(LEFT + scale).toFixed(0)} ${TOP - 4}V${bottom - 8}" stroke="#24292f" stroke-dasharray="3"/>`,
    text(LEFT + scale, bottom + 6, "the baseline", ' text-anchor="middle"'),
  ];
  const size = `width="${WIDTH}" height="${bottom + 16}" font-family="sans-serif" font-size="13"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}>\n${shapes.join("\n")}\n</svg>\n`;
  writeFileSync(new URL(`../docs/${file}`, import.meta.url), svg);
}
