// How many columns of a terminal a text takes.
"use strict";

const graphemes = new Intl.Segmenter("en", { granularity: "grapheme" });

/** Emoji, and the blocks that Unicode gives the East Asian widths "wide" and "fullwidth". */
const WIDE =
  /\p{Emoji_Presentation}|\ufe0f|[\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf\ua960-\ua97f\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{1b000}-\u{1b2ff}\u{20000}-\u{3fffd}]/u;
/** Segmenting is slow, and no column is wide enough to need more of a text than this at each end. */
const LONGEST = 512;

/** @param {string} text */
const split = (text) => (/^[ -~]*$/.test(text) ? [...text] : Array.from(graphemes.segment(text), (it) => it.segment));

/** @param {string} grapheme */
const widthOfOne = (grapheme) => (WIDE.test(grapheme) ? 2 : /^\p{M}+$/u.test(grapheme) ? 0 : 1);

/** @param {string} text */
const widthOf = (text) => (text.length > LONGEST ? Infinity : split(text).reduce((sum, it) => sum + widthOfOne(it), 0));

/** The first of these graphemes that fit. @param {string[]} parts @param {number} room */
const fitting = (parts, room) => parts.filter((part) => (room -= widthOfOne(part)) >= 0);

/**
 * Shortens a text to `width` by cutting out its middle, since ids differ at their ends.
 * @param {string} text
 * @param {number} width
 */
function shortened(text, width) {
  if (widthOf(text) <= width) return text;
  const head = fitting(split(text.slice(0, LONGEST)), Math.floor((width - 1) / 2));
  const tail = fitting(split(text.slice(-LONGEST)).reverse(), Math.ceil((width - 1) / 2));
  return `${head.join("")}…${tail.reverse().join("")}`;
}

/** @param {string} text @param {number} width */
const padded = (text, width) => text + " ".repeat(Math.max(width - widthOf(text), 0));

module.exports = { padded, shortened };
