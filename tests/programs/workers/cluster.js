// The primary only notes its TERM, and leaves it to the init to end its workers.
const cluster = require("node:cluster");
const fs = require("node:fs");
const http = require("node:http");

if (cluster.isPrimary) {
  let signals = 0;
  let listening = 0;
  process.on("SIGTERM", () => signals++);
  process.on("exit", () => console.log(signals === 1 ? "all is saved" : `${signals} signals came`));
  process.exitCode = 1;
  cluster.on("listening", () => ++listening === 2 && fs.writeFileSync("at-work", ""));
  cluster.fork();
  cluster.fork();
} else {
  http.createServer().listen(8080);
}
