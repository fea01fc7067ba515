// Holds each key's run and calls the client. `src/adapter_runtime/registry.rs` decides what happens when.
"use strict";

const { RunAction, RunEvent, checkEndStatus, stepRun } = require("../addon.js");
const read = require("../arguments.js");
const { timestamp } = require("../clock.js");
const { orThrow } = require("../errors.js");
const { textOf } = require("./loose-values.js");

/** @import * as api from "./index.js" */

/**
 * @typedef {object} Entry
 * @property {number} phase
 * @property {Promise<api.Run>} created
 * @property {api.Run} [run]
 * @property {Promise<void>} [finished]
 */

const ABSENT = 0;

exports.RuntimeRunRegistry = class RuntimeRunRegistry {
  #client;
  /** @type {Map<string, Entry>} */
  #entries = new Map();

  /** @param {api.RuntimeRunClient} client Each call checks for the methods that it needs, and no others. */
  constructor(client) {
    this.#client = read.readObject("client", client);
  }

  /** @param {api.RuntimeRunInput} input */
  async ensure(input) {
    const { key, framework, name, metadata } = read.readObject("input", input);
    read.readString("input.key", key);
    read.readString("input.framework", framework);
    read.optional(read.readObject, "input.metadata", metadata);
    const api = this.#api("createRun");
    const current = this.#entries.get(key);
    const [action, phase] = stepRun(current?.phase ?? ABSENT, RunEvent.Ensure, textOf(current?.run?.status));
    if (current && action === RunAction.Join) return current.created;

    const { projectId } = this.#client;
    const request = {
      projectId,
      name: name ?? `${framework}:${key}`,
      metadata: { runtimeKey: key, framework, ...metadata },
    };
    // The client is called a microtask later, when the entry is in place: it may call the registry itself.
    const creation = Promise.resolve().then(() => api.createRun(request));
    /** @type {Entry} */
    const entry = {
      phase,
      created: creation.then(
        (run) => (entry.run = run),
        (error) => this.#fail(key, entry, RunEvent.CreationFailed, error),
      ),
    };
    this.#entries.set(key, entry);
    return entry.created;
  }

  /**
   * @template T
   * @param {api.RuntimeRunInput} input
   * @param {(run: api.Run) => T} fn
   */
  async capture(input, fn) {
    read.readFunction("fn", fn);
    read.requireMethods("client", this.#client, ["withRunContext"]);
    const run = await this.ensure(input);
    return this.#client.withRunContext({ runId: run.id, projectId: run.projectId }, async () => fn(run));
  }

  /**
   * @param {string} key
   * @param {"ok" | "error" | "cancelled"} status
   * @param {api.Metadata} [metadata]
   */
  async finish(key, status, metadata) {
    read.readString("key", key);
    orThrow(checkEndStatus(read.readString("status", status)));
    const added = { ...read.optional(read.readObject, "metadata", metadata) };
    const api = this.#api("patchRun");
    const entry = this.#entries.get(key);
    if (entry === undefined) return;

    if (this.#report(key, entry, RunEvent.Finish) === RunAction.Patch) {
      /** @param {api.Run} run */
      const patch = async (run) => {
        try {
          await api.patchRun(run.id, { status, endedAt: timestamp(), metadata: { ...run.metadata, ...added } });
        } catch (error) {
          this.#fail(key, entry, RunEvent.PatchFailed, error);
        }
        this.#report(key, entry, RunEvent.Patched);
      };
      // A run that could not be created needs no finish.
      entry.finished = entry.created.then(patch, () => {});
    }
    await entry.finished;
  }

  /** @param {"createRun" | "patchRun"} method */
  #api(method) {
    const api = read.readObject("client.api", this.#client.api);
    read.requireMethods("client.api", api, [method]);
    return api;
  }

  /**
   * @param {string} key
   * @param {Entry} entry It may have lost its key to a newer run.
   * @param {number} event
   */
  #report(key, entry, event) {
    const [action, phase] = stepRun(entry.phase, event);
    entry.phase = phase;
    if (phase === ABSENT && this.#entries.get(key) === entry) this.#entries.delete(key);
    return action;
  }

  /**
   * @param {string} key
   * @param {Entry} entry
   * @param {number} event
   * @param {unknown} error
   * @returns {never}
   */
  #fail(key, entry, event, error) {
    this.#report(key, entry, event);
    throw error;
  }
};
