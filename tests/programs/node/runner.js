// On TERM it needs its worker alive, to fetch the results. A second TERM ends it at once.
const { fork } = require("node:child_process");
const fs = require("node:fs");

const worker = fork("worker.js", { stdio: "pipe" });
worker.stdout.pipe(process.stdout);
worker.once("message", () => fs.writeFileSync("at-work", ""));

process.once("SIGTERM", () => {
  worker.once("message", (results) => {
    console.log(`saved ${results}`);
    worker.disconnect();
  });
  worker.send("finish");
});
