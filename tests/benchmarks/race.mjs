// Prints the least seconds per call of a module's `classify`, and of zen-engine on the same rules.
import assert from "node:assert";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const { ZenEngine } = createRequire(import.meta.url)("@gorules/zen-engine"); // `import` ignores NODE_PATH.
const { classify } = await import(process.argv[2]);
const { graph, records, outcome } = await json(process.stdin);
const decision = new ZenEngine().createDecision(graph);

async function measure(decideAll, roundCount) {
  let seconds = Infinity, results;
  for (let round = 0; round < roundCount; round++) {
    const start = performance.now();
    results = await decideAll();
    seconds = Math.min(seconds, (performance.now() - start) / 1000 / records.length);
  }
  return { seconds, results };
}

const ours = await measure(() => records.map((record) => classify(record)), 500);
// zen-engine is asynchronous, and is quickest with every call in flight at once.
const peer = await measure(() => Promise.all(records.map((record) => decision.evaluate(record))), 20);
for (const [index, actual] of ours.results.entries()) {
  const expected = peer.results[index].result[outcome];
  assert(actual === expected || Math.abs(actual - expected) < 1e-9, `record ${index} differs`);
}
console.log(ours.seconds, peer.seconds);
