import type { IncomingMessage, ServerResponse } from "node:http";
import type { SignalName, Wait, WaitAddress, WaitEnvelope, WaitQueue } from "../waits/index.js";

/** A standard Fetch handler. It rejects only if one of your own functions throws, or gives what it must not. */
export type FetchHandler = (request: Request) => Promise<Response>;

type MaybePromise<T> = T | PromiseLike<T>;

/** Gives a tag such as `"pt-BR"` and a zone such as `"America/Sao_Paulo"`. Default: by `Accept-Language`, and UTC. */
export type LocaleOf = (
  request: Request,
  by: string,
) => MaybePromise<{ readonly language?: string; readonly timeZone?: string } | null | undefined>;

/** A person at the console. A right is off unless it is `true`. */
export interface ConsoleUser {
  /** Who they are, for the history of all that they do. At most 1 KiB. */
  readonly by: string;
  /** Pausing, retrying, cancelling, and moving a deadline. */
  readonly canSteer?: boolean;
  /** Sending one of a wait's signals. A person can send one address of `on` in a cycle. A function can allow only some. */
  readonly canSignal?: boolean | ((wait: Wait, address: WaitAddress) => boolean | PromiseLike<boolean>);
  /** Erasing a wait or a session, which also cancels what is open. */
  readonly canErase?: boolean;
  /** Putting another person in an approver's place. */
  readonly canReassign?: boolean;
  /** Seeing payloads, `meta`, data, results, reasons and errors. Without it they are not in the response. */
  readonly canSeeContents?: boolean;
}

/** What the console's `authorize` gives. Nothing means 403, and a `Response`, such as a redirect, is sent as it is. */
export type ConsoleAccess = ConsoleUser | Response | false | null | undefined;

/** The options of {@link createConsole}. */
export interface ConsoleOptions {
  /** The queues to show, each with a name of its own. */
  readonly queues: readonly WaitQueue<any, any, any, any>[];
  /** Runs for every request. It must not read the body. */
  readonly authorize: (request: Request) => ConsoleAccess | PromiseLike<ConsoleAccess>;
  /** The person's time zone. The console is in English. */
  readonly locale?: LocaleOf;
}

/**
 * Pages on which support can find, read and steer waits. Mount it at any path.
 *
 * @example
 * const handler = createConsole({
 *   queues: [payments],
 *   authorize: async (request) => {
 *     const user = await userOf(request);
 *     return user && { by: user.email, canSteer: user.isSupport };
 *   },
 * });
 */
export declare function createConsole(options: ConsoleOptions): FetchHandler;

/** All that an approver sees of a wait. */
export interface WaitDescription {
  readonly title: string;
  readonly rows?: readonly (readonly [label: string, text: string | number])[];
  /** By editable path. With `decimals: 2`, a number of cents is shown and typed as euros. */
  readonly labels?: Readonly<Record<string, { readonly label: string; readonly decimals?: number }>>;
}

/** A button on an approver's page, and the signal that it sends. */
export interface LinkChoice<Name extends string = string> extends WaitAddress<Name> {
  readonly label: string;
  /** The signal's data is `{ ...data, comment }`. A comment has at most 2,000 characters. */
  readonly data?: Readonly<Record<string, unknown>>;
}

/** The arguments of {@link Links.url}. */
export interface LinkArgs<Name extends string = string> {
  /** The wait's id. */
  readonly id: string;
  /** Who the link is for. With `identify` and no `choices`, leave it out to make a link for a group or a channel. */
  readonly by?: string;
  /** For a wait on signals. No two may have the same address and data, and all must fit in about 4 KB. */
  readonly choices?: readonly LinkChoice<Name>[];
}

/** The options of {@link createLinks}. */
export interface LinksOptions<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown> {
  /** If the queue is sealed, it must have its `sealKeys`. */
  readonly waits: WaitQueue<Payload, Data, Result, Signals>;
  /** Secrets of 32 bytes or more: the first encrypts, and any opens. */
  readonly secrets: readonly (string | Uint8Array)[];
  /** The address at which approvers reach `handler`. */
  readonly baseUrl: string | URL;
  /** Called only for someone who can answer, or has answered an approval. `link` says who that is. */
  readonly describe: (
    wait: Wait<Payload, Data, Result, Signals> & { readonly envelope: WaitEnvelope<Payload> },
    link: Required<LinkArgs<SignalName<Signals>>>,
  ) => WaitDescription | PromiseLike<WaitDescription>;
  /**
   * Who is signed in. Nothing means 403, and a `Response`, such as a redirect to a login, is sent. With it, a forwarded link
   * lends nobody its vote, and `baseUrl` is that person's inbox.
   */
  readonly identify?: (request: Request) => MaybePromise<string | Response | false | null | undefined>;
  readonly locale?: LocaleOf;
  /** By language tag, sentences that add a language or replace ours. `lib/web/messages.js` has their keys. */
  readonly messages?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** Anything but `true` means 403, and a `Response` is sent as it is. Default: whoever holds a link can use it. */
  readonly authorize?: (
    request: Request,
    by: string,
  ) => boolean | Response | null | undefined | PromiseLike<boolean | Response | null | undefined>;
}

/** What {@link createLinks} gives. */
export interface Links<Signals = unknown> {
  /**
   * An encrypted link to one wait. It stores nothing, and gives the same link each time. With a name of 40 characters,
   * that is under 200 characters longer than `baseUrl`.
   */
  url(this: void, args: LinkArgs<SignalName<Signals>>): string;
  /** Mount it at `baseUrl`. */
  readonly handler: FetchHandler;
}

/**
 * Links that show an approver a request, and take their vote.
 *
 * @example
 * const links = createLinks({ waits, secrets, baseUrl: "https://shop.example/approve", describe });
 * const url = links.url({ id, by: "ana@shop.example" });
 */
export declare function createLinks<Payload = unknown, Data = unknown, Result = unknown, Signals = unknown>(
  options: LinksOptions<Payload, Data, Result, Signals>,
): Links<Signals>;

/**
 * Fits a Fetch handler to `node:http` or Express. If the handler rejects, the error goes to
 * Express's `next`. Without one, the answer is 500 and the error is a process warning.
 */
export declare function toNodeListener(
  handler: (request: Request) => Response | PromiseLike<Response>,
): (request: IncomingMessage, response: ServerResponse, next?: (error: unknown) => void) => Promise<void>;

/**
 * Fits a Fetch handler to Fastify, as a route's `onRequest` hook. It sends through `reply`, so other hooks' headers are kept.
 *
 * @example
 * app.all("/admin/waits", { onRequest: toFastifyHook(handler) }, () => {});
 */
export declare function toFastifyHook(
  handler: (request: Request) => Response | PromiseLike<Response>,
): (
  request: { raw: IncomingMessage },
  reply: { header(name: string, value: string): unknown; code(status: number): any },
) => Promise<unknown>;

// Without this line, a declaration file also exports the types that are not marked `export`.
export {};
