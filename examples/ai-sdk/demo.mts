// Run it with `npm run demo:ai-sdk`: on REDIS_URL if that is set, or on a Redis that it starts.
import { playScenes } from "../support-desk/scenes.mts";

await playScenes(new URL("agent.mts", import.meta.url));
