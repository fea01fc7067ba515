// Stored text that would be slow for a careless canonicaliser.
import { resumeDeferredIntent } from "@adjudicate/runtime";

/** @param {number} bytes @param {(number: number) => string} key */
const members = (bytes, key) => `{${Array.from({ length: bytes / 16 }, (_, number) => `"${key(number)}":1`)}}`;

/** Each gives a payload of about that many bytes. @type {Record<string, (bytes: number) => string>} */
export const SHAPES = {
  "A wide object": (bytes) => members(bytes, (number) => `key${(Math.imul(number, 2654435761) >>> 0).toString(16)}`),
  "Deep nesting around a large string": (bytes) => `${'{"a":'.repeat(2900)}"${"x".repeat(bytes)}"${"}".repeat(2900)}`,
  "A run of combining marks": (bytes) => `"a${"\u0301\u0316".repeat(bytes / 4)}"`,
  "Duplicate keys": (bytes) => members(bytes, (number) => `duplicate-${number % 10}`),
};

/** Its hash is wrong, which is found only once all of it has been hashed. @param {string} shape @param {number} bytes */
export function blobOfShape(shape, bytes) {
  const fields = '"version":2,"nonce":"n","taint":"TRUSTED","actor":{"sessionId":"s"},"actorPrincipal":"user"';
  return Buffer.from(`{"signal":"go","envelope":{${fields},"payload":${SHAPES[shape](bytes)}}}`).toString();
}

/** @param {string} text */
export async function verifyText(text) {
  const redis = { get: async () => text, set: async () => null, del: async () => 0 };
  const { reason } = await resumeDeferredIntent({ sessionId: "s", signal: "go", redis, rk: String });
  if (reason !== "park_blob_tampered") throw new Error(`The blob was not hashed: ${reason}`);
}
