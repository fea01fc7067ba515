// Each rule of the canonical hash, as stored text beside its canonical form written out by hand.
import { expect, test } from "vitest";
import { blobAround } from "../support/envelopes.mjs";
import { useClient } from "../support/redis.mjs";
import { session } from "../support/session.mjs";

const redis = useClient();

async function resumeStored(text) {
  const { resume, keys } = session(redis);
  await redis.set(keys.pending, text);
  return resume();
}

test.each([
  ["array indices come first, by number", '{"a":0,"10":0,"!":0,"9":0}', '{"9":0,"10":0,"!":0,"a":0}'],
  ["4294967294 is the last index", '{"4294967295":0,"!":0,"4294967294":0}', '{"4294967294":0,"!":0,"4294967295":0}'],
  ["a sign or a leading zero makes no index", '{"01":0,"-1":0,"2":0}', '{"2":0,"-1":0,"01":0}'],
  ["other keys are in UTF-16 order", '{"\uff5e":0,"😀":0}', '{"😀":0,"\uff5e":0}'],
  ["values are normalised, and keys are not", '{"e\u0301":"e\u0301"}', '{"e\u0301":"\u00e9"}'],
  ["strings are escaped as JSON.stringify does", String.raw`"\/\u0041\u000a\u001F"`, String.raw`"/A\n\u001f"`],
  ["a lone surrogate stays", String.raw`"\uD800"`, String.raw`"\ud800"`],
  ["numbers are JavaScript's", "[1e21,-0,1.0,9007199254740993]", "[1e+21,0,1,9007199254740992]"],
  ["null stays, and white space goes", '{ "a" :\n\tnull }', '{"a":null}'],
  ["of duplicate keys the last counts", String.raw`{"a":1,"\u0061":2}`, '{"a":2}'],
  ["__proto__ is an ordinary key", '{"a":1,"__proto__":{"b":2}}', '{"__proto__":{"b":2},"a":1}'],
])("%s", async (_, payload, canonical) => {
  const text = blobAround(payload, canonical);
  expect((await resumeStored(text)).parked).toStrictEqual(JSON.parse(text));
  expect((await resumeStored(blobAround(payload))).reason).toBe("park_blob_tampered");
});
