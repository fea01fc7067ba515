// The types of the addon's exports. `npm run build` writes them, after this header from scripts/addon-header.d.ts.
export type Text = string;
export type SessionId = string | number;
export type Serve = (callback: number, valueId: number, ...operands: any[]) => unknown;
export type KeyBytes = string | Uint8Array;
export type Bridge = "Bridge";
export type Queue = "Queue";
export type Store = "Store";
export type WorkerHandle = "WorkerHandle";
export type Opaque<T> = { readonly opaque: T };
