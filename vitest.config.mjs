import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    // The tests that need Chromium run only in a mode of their own.
    include: [mode === "chromium" ? "__test__/browser/*.test.mjs" : "__test__/!(browser)/**/*.test.mjs"],
    globalSetup: "__test__/support/global-setup.mjs",
    // In this mode the fault tests take their long form.
    testTimeout: mode === "full" ? 3_600_000 : 120_000,
    hookTimeout: 120_000,
    maxWorkers: "100%",
    expect: { poll: { timeout: 30_000, interval: 5 } },
    // Node loads the package, as it does for users.
    server: { deps: { external: [/\/(index|lib\/.*)\.js$/] } },
  },
}));
