import { defineConfig } from "vitest/config";

/** Slow, and about things that seldom change. They run only under `--mode release` or `--mode full`. */
const BEFORE_RELEASE = [
  "browser/*",
  "defer/histories",
  "examples/agents/scenes",
  "examples/agents/langgraph",
  "faults/{limits,soak}",
  "faults/chaos/defer",
  "faults/histories/planted",
  "hash/properties",
].map((name) => `__test__/${name}.test.mjs`);

export default defineConfig(({ mode }) => ({
  test: {
    include: ["__test__/**/*.test.mjs"],
    exclude: ["release", "full"].includes(mode) ? [] : BEFORE_RELEASE,
    globalSetup: "__test__/support/global-setup.mjs",
    // In this mode the fault tests take their long form.
    testTimeout: mode === "full" ? 3_600_000 : 120_000,
    hookTimeout: 120_000,
    // Many tests wait for a timer or a server.
    maxWorkers: "150%",
    expect: { poll: { timeout: 30_000, interval: 5 } },
    // Node loads the package, as it does for users.
    server: { deps: { external: [/\/(index|lib\/.*)\.js$/] } },
  },
}));
