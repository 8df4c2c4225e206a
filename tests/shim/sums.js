// Passes numbers through the thread pool, a worker, a child's pipes and signals, and prints their sums.
const { spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs/promises");
const { Worker } = require("worker_threads");

async function sum(count, step) {
  let total = 0;
  for (let i = 0; i < count; i++) total += await step(i);
  return total;
}

async function main() {
  const echo = "const p = require('worker_threads').parentPort; p.on('message', n => p.postMessage(n))";
  const worker = new Worker(echo, { eval: true });
  const cat = spawn("cat");
  const sums = [
    await sum(3000, async () => (await fs.stat("/dev/null")).nlink),
    await sum(3000, async (i) => {
      worker.postMessage(i);
      return (await once(worker, "message"))[0];
    }),
    await sum(3000, async (i) => {
      cat.stdin.write(`${i}`);
      return Number((await once(cat.stdout, "data"))[0]);
    }),
    await sum(200, async () => {
      setTimeout(() => process.kill(process.pid, "SIGUSR2"));
      return (await once(process, "SIGUSR2"))[1];
    }),
  ];
  cat.stdin.end();
  await worker.terminate();
  console.log(...sums);
}

main();
