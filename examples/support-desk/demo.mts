// Run it with `npm run demo:agent -- NAME`, for a folder of examples/: on REDIS_URL if that is set, or on a Redis that it starts.
import { playScenes } from "./scenes.mts";

await playScenes(new URL(`../${process.argv[2] ?? "ai-sdk"}/agent.mts`, import.meta.url));
