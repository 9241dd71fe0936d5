// Shortens the long waits of a skill's own Node program. An installed tool keeps its time-outs.
const LONGEST_MS = 1000;

const program = process.argv[1] ?? "";
const installed = ["/usr/", require("node:path").dirname(process.execPath)];

if (!program.includes("node_modules") && !installed.some((folder) => program.startsWith(folder))) {
  for (const name of ["setTimeout", "setInterval"]) {
    const start = globalThis[name];
    const shortened = (work, delay, ...rest) => start(work, Math.min(delay ?? 0, LONGEST_MS), ...rest);
    globalThis[name] = Object.defineProperties(shortened, Object.getOwnPropertyDescriptors(start));
  }
}
