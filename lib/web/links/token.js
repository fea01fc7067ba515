// What a link holds, and its signature.
"use strict";

const { createHmac, createSecretKey, timingSafeEqual } = require("node:crypto");
const { isDeepStrictEqual } = require("node:util");
const read = require("../../arguments.js");
const { codedError, wrongType } = require("../../errors.js");
const { refuseGarbled } = require("../../json-hazards.js");
const { isSameAddress } = require("../condition.js");
const { readFields, readList, readName } = require("../fields.js");

/**
 * @import { KeyObject } from "node:crypto"
 * @import { LinkChoice } from "../index.js"
 * @typedef {{ queue: string, id: string, by: string, choices: LinkChoice[] }} Link
 */

const LEAST_SECRET_BYTES = 32;
/** Common proxies refuse a request line of over 8 KiB. */
const MOST_TOKEN_LENGTH = 6000;
/** The secrets may be the queue's seal keys too, and a link's signature must never pass for a seal. */
const PURPOSE = "adjudicate approval link 1\n";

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

/** @param {string} queue @param {unknown} args @returns {Link} */
function readLink(queue, args) {
  const { id, by, choices: given } = readFields("args", args, ["id", "by", "choices"]);
  if (!/^[\da-f]{32}$/.test(read.readString("id", id))) {
    throw codedError("ERR_INVALID_ARG_VALUE", "id must be a wait's id, of 32 hex digits");
  }
  const choices = readList("choices", given).map(readChoice);
  for (const [at, choice] of choices.entries()) {
    const twin = choices.findIndex(
      (other) => isSameAddress(other, choice) && isDeepStrictEqual(other.data, choice.data),
    );
    if (twin < at)
      throw codedError("ERR_INVALID_ARG_VALUE", `choices[${at}] has the address and data of choices[${twin}]`);
  }
  return { queue, id, by: readName("by", by), choices };
}

/** Hex, since a mail client may leave a last `-` or `_` out of a link. @param {KeyObject} key @param {string} body */
const signatureOf = (key, body) => createHmac("sha256", key).update(PURPOSE).update(body).digest("hex");

/** @param {KeyObject[]} keys @param {Link} link */
function sign([key], link) {
  const body = Buffer.from(JSON.stringify(link)).toString("base64url");
  if (body.length > MOST_TOKEN_LENGTH) throw codedError("ERR_LIMIT_EXCEEDED", "choices are too large to fit in a link");
  return `${body}.${signatureOf(key, body)}`;
}

/** Nothing is parsed before it is verified. @param {KeyObject[]} keys @param {string} token @returns {Link | undefined} */
function open(keys, token) {
  const [, body, signature] = /^([\w-]+)\.([\da-f]{64})$/.exec(token) ?? [];
  const isGenuine =
    body && keys.some((key) => timingSafeEqual(Buffer.from(signatureOf(key, body)), Buffer.from(signature)));
  return isGenuine ? JSON.parse(Buffer.from(body, "base64url").toString()) : undefined;
}

module.exports = { open, readLink, readSecrets, sign };
