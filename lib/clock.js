// The time as stored records spell it.
"use strict";

let formattedAt = NaN;
let formatted = "";

/** Formatting costs more than the rest of a park's JavaScript, so calls within a millisecond share the text. */
function timestamp() {
  const now = new Date();
  if (now.getTime() !== formattedAt) {
    formatted = now.toISOString();
    formattedAt = now.getTime();
  }
  return formatted;
}

module.exports = { timestamp };
