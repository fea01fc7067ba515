import { computeIntentHash } from "@adjudicate/runtime";
import { describe, expect, test, vi } from "vitest";
import { intercepted } from "../support/clients.mjs";
import { envelopeFor } from "../support/envelopes.mjs";
import { useClient } from "../support/redis.mjs";
import { rejection, session } from "../support/session.mjs";

const redis = useClient();
const sealKeys = ["k".repeat(32)];
const inKernelForm = envelopeFor({ actorPrincipal: undefined, actor: { sessionId: "s", principal: "llm" } });
const redact = (envelope) => ({ ...envelope, payload: "redacted" });
const rehash = (envelope) => ({ ...envelope, intentHash: computeIntentHash(envelope) });

describe.each([true, false])("transformEnvelopeBeforePark, atomic: %s", (atomic) => {
  test("is called once, before park returns, and its result is stored", async () => {
    const transformEnvelopeBeforePark = vi.fn(redact);
    const { park, resume, envelope, keys } = session(redis, { atomic, transformEnvelopeBeforePark });
    const parking = park();
    expect(transformEnvelopeBeforePark.mock.calls[0][0]).toBe(envelope);
    await parking;
    expect(JSON.parse(await redis.get(keys.pending)).envelope).toEqual(redact(envelope));
    expect((await resume()).reason).toBe("park_blob_tampered");
    expect((await resume({ verifyHash: "off" })).parked.envelope).toEqual(redact(envelope));
    expect(transformEnvelopeBeforePark).toHaveBeenCalledOnce();
  });

  test("the keys and the log are those of the envelope as given, even if it is changed in place", async () => {
    const { park, keys, lines, intentHash } = session(redis, { atomic });
    const changes = { intentHash: "other", actor: { sessionId: "other" } };
    await park({ transformEnvelopeBeforePark: (envelope) => Object.assign(envelope, changes) });
    expect(JSON.parse(await redis.get(keys.pending)).envelope).toMatchObject(changes);
    expect(await redis.get(keys.count)).toBe("1");
    expect(lines).toEqual([["info", "[defer-park] parked", { sessionId: "s", intentHash, signal: "go", count: 1 }]]);
  });

  test.each([
    ["the kernel's form", inKernelForm, (envelope) => rehash(redact(envelope))],
    ["the kernel's form from the flat one", envelopeFor(), () => rehash(redact(inKernelForm))],
    ["the flat form from the kernel's", inKernelForm, (given) => rehash({ ...redact(given), actorPrincipal: "llm" })],
  ])(
    "a rehashed result in %s is sealed, and resumes under strict",
    async (_, envelope, transformEnvelopeBeforePark) => {
      const { park, resume } = session(redis, { atomic, sealKeys });
      await park({ envelope, transformEnvelopeBeforePark });
      expect((await resume()).parked.envelope).toEqual({ ...rehash(redact(inKernelForm)), actorPrincipal: "llm" });
    },
  );

  test("a redacted kernel envelope is not flattened, and its seal covers what was stored", async () => {
    const { park, resume, keys } = session(redis, { atomic, sealKeys });
    await park({ envelope: inKernelForm, transformEnvelopeBeforePark: redact });
    expect((await resume()).reason).toBe("park_blob_unverifiable");
    const text = await redis.get(keys.pending);
    await redis.set(keys.pending, text.replace("redacted", "forged"));
    expect((await resume({ verifyHash: "warn" })).reason).toBe("park_blob_tampered");
    await redis.set(keys.pending, text);
    expect((await resume({ verifyHash: "warn" })).parked.envelope).toEqual(redact(inKernelForm));
  });
});

test("a transform that throws rejects with that value, and sends nothing", async () => {
  const [adapter, thrown] = [intercepted(redis), new Error("no key")];
  const transformEnvelopeBeforePark = () => {
    throw thrown;
  };
  expect((await rejection(session(adapter).park({ transformEnvelopeBeforePark }))).reason).toBe(thrown);
  expect(adapter.sent).toEqual([]);
});

test.each([
  ["a function, got string", "redact"],
  ["an object, got undefined", () => {}],
  ["an object, got null", () => null],
  ["an object, got string", () => "ciphertext"],
  ["an object, got array", (envelope) => [envelope]],
  ["an object, got function", () => redact],
  ["an object, got a promise", async (envelope) => envelope],
  ["an object, got a promise", () => Promise.reject(new Error("no key"))],
])("a bad transform is refused, and nothing is sent: must be %s", async (words, transformEnvelopeBeforePark) => {
  const adapter = intercepted(redis);
  await expect(session(adapter).park({ transformEnvelopeBeforePark })).rejects.toMatchObject({
    code: "ERR_INVALID_ARG_TYPE",
    message: expect.stringContaining(`transformEnvelopeBeforePark must be ${words}`),
  });
  expect(adapter.sent).toEqual([]);
});

test("a null transform stores the envelope as given", async () => {
  const { park, resume, envelope } = session(redis, { transformEnvelopeBeforePark: null });
  await park();
  expect((await resume()).parked.envelope).toEqual(envelope);
});
