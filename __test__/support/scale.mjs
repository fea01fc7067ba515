// Fault tests have a short form, for every run, and a long one under `--mode full`, which prints its figures.
export const isFull = import.meta.env.MODE === "full";

/** Under `--mode release`, suites of waits run on every client. */
export const isRelease = import.meta.env.MODE === "release";

export const scaled = (short, full) => (isFull ? full : short);

export function report(title, figures) {
  if (isFull) console.log(title, figures);
}
