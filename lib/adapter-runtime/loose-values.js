// Reads hook payloads, whose shape nobody promises.
"use strict";

/** @import * as api from "./index.js" */

/** @type {typeof api.objectRecord} */
exports.objectRecord = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value)
    ? /** @type {Record<string, unknown>} */ (value)
    : {};

/** @type {typeof api.textOf} */
exports.textOf = (value) => (typeof value === "string" ? value : undefined);

/** @type {typeof api.firstString} */
exports.firstString = (...values) => values.map(exports.textOf).find(Boolean);
