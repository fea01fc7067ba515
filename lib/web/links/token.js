// What a link holds, and its encryption.
"use strict";

const { createCipheriv, createDecipheriv, createHmac, createSecretKey, timingSafeEqual } = require("node:crypto");
const { isDeepStrictEqual } = require("node:util");
const read = require("../../arguments.js");
const { codedError, wrongType } = require("../../errors.js");
const { refuseGarbled } = require("../../json-hazards.js");
const { isSameAddress } = require("../condition.js");
const { readFields, readList, readName } = require("../fields.js");

/**
 * @import { KeyObject } from "node:crypto"
 * @import { LinkChoice } from "../index.js"
 * @typedef {{ id: string, by?: string, choices?: LinkChoice[] }} Link
 */

const LEAST_SECRET_BYTES = 32;
/** Common proxies refuse a request line of over 8 KiB. */
const MOST_TOKEN_LENGTH = 6000;
const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** @param {unknown} value */
const readSecrets = (value) =>
  read.readSealKeys("secrets", readList("secrets", value)).map((secret, at) => {
    const bytes = Buffer.from(secret);
    if (bytes.length >= LEAST_SECRET_BYTES) return createSecretKey(bytes);
    throw codedError("ERR_INVALID_ARG_VALUE", `secrets[${at}] must be at least ${LEAST_SECRET_BYTES} bytes long`);
  });

/** @param {string} field @param {unknown} value */
function readData(field, value) {
  const data = JSON.parse(read.readJson(field, value));
  refuseGarbled(field, value);
  if (data === null || typeof data !== "object" || Array.isArray(data)) throw wrongType(field, "an object", data);
  if ("comment" in data)
    throw codedError("ERR_INVALID_ARG_VALUE", `${field}.comment must be left out: the approver writes it`);
  return Object.keys(data).length > 0 ? data : undefined;
}

/** @param {unknown} value @param {number} at @returns {LinkChoice} */
function readChoice(value, at) {
  const field = `choices[${at}]`;
  const {
    label,
    signal,
    correlationId: id,
    data,
  } = readFields(field, value, ["label", "signal", "correlationId", "data"]);
  return {
    label: readName(`${field}.label`, label),
    signal: readName(`${field}.signal`, signal),
    correlationId: readName(`${field}.correlationId`, Number.isSafeInteger(id) ? String(id) : id),
    data: read.optional(readData, `${field}.data`, data),
  };
}

/** @param {unknown} args @param {boolean} hasIdentify @returns {Link} */
function readLink(args, hasIdentify) {
  const { id, by, choices: given } = readFields("args", args, ["id", "by", "choices"]);
  if (!/^[\da-f]{32}$/.test(read.readString("id", id))) {
    throw codedError("ERR_INVALID_ARG_VALUE", "id must be a wait's id, of 32 hex digits");
  }
  // `by: undefined` must not pass for a link to a whole group.
  if (!("choices" in Object(args)))
    return hasIdentify && !("by" in Object(args)) ? { id } : { id, by: readName("by", by) };
  const choices = readList("choices", given).map(readChoice);
  for (const [at, choice] of choices.entries()) {
    const twin = choices.findIndex(
      (other) => isSameAddress(other, choice) && isDeepStrictEqual(other.data, choice.data),
    );
    if (twin < at)
      throw codedError("ERR_INVALID_ARG_VALUE", `choices[${at}] has the address and data of choices[${twin}]`);
  }
  return { id, by: readName("by", by), choices };
}

/** The secrets may be the queue's seal keys too, so each use has a purpose of its own. @param {KeyObject} key @param {string} purpose @param {string | Buffer} text */
const hmac = (key, purpose, text) =>
  createHmac("sha256", key).update(`adjudicate approval link ${purpose}\n`).update(text).digest();

/**
 * AES-256-GCM, under a key for the queue. The nonce comes from the contents, so a repeated notice has the same link. The
 * token ends with a letter, since a mail client may leave a last `-` or `_` out.
 * @param {KeyObject[]} keys @param {string} queue @param {Link} link
 */
function seal([key], queue, { id, by = "", choices }) {
  // UTF-16 keeps a name of any script to two bytes a character.
  const rest = choices ? Buffer.from(JSON.stringify({ by, choices })) : Buffer.from(by, "utf16le");
  const plain = Buffer.concat([Buffer.from(id, "hex"), Buffer.of(choices ? 1 : 0), rest]);
  const nonce = hmac(key, "2 nonce", plain).subarray(0, NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", hmac(key, "2 key", queue), nonce);
  const body = Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]).toString("base64url");
  if (body.length > MOST_TOKEN_LENGTH) throw codedError("ERR_LIMIT_EXCEEDED", "choices are too large to fit in a link");
  return `${body}z`;
}

/** @param {KeyObject} key @param {string} queue @param {Buffer} bytes @returns {Link | undefined} */
function decrypt(key, queue, bytes) {
  try {
    const decipher = createDecipheriv("aes-256-gcm", hmac(key, "2 key", queue), bytes.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    const plain = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    const rest = plain[16] ? JSON.parse(plain.toString("utf8", 17)) : { by: plain.toString("utf16le", 17) };
    return { id: plain.toString("hex", 0, 16), ...rest };
  } catch {
    return undefined;
  }
}

/**
 * Links of version 1, which are signed JSON, are still in people's mail. Nothing is parsed before it is verified.
 * @param {KeyObject[]} keys @param {string} queue @param {string} token @returns {Link | undefined}
 */
function open(keys, queue, token) {
  const [, body, signature] = /^([\w-]+)\.([\da-f]{64})$/.exec(token) ?? [];
  if (body && keys.some((key) => timingSafeEqual(hmac(key, "1", body), Buffer.from(signature, "hex")))) {
    const link = JSON.parse(Buffer.from(body, "base64url").toString());
    return link.queue === queue ? link : undefined;
  }
  const bytes = Buffer.from(token.slice(0, -1), "base64url");
  return `${bytes.toString("base64url")}z` === token
    ? keys.map((key) => decrypt(key, queue, bytes)).find(Boolean)
    : undefined;
}

module.exports = { open, readLink, readSecrets, seal };
