// Fault tests have a short form, for every run, and a long one under `--mode full`, which prints its figures.
export const isFull = import.meta.env.MODE === "full";

export const scaled = (short, full) => (isFull ? full : short);

export function report(title, figures) {
  if (isFull) console.log(title, figures);
}
