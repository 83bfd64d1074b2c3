// Takes 3 s to close. Once the listener has been used, a second TERM ends the process.
const fs = require("node:fs");
const http = require("node:http");

const server = http.createServer().listen(8080, () => fs.writeFileSync("at-work", ""));
process.exitCode = 1;
process.once("SIGTERM", () => setTimeout(() => server.close(() => console.log("all is saved")), 3000));
