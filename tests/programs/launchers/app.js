// Once the listener has been used, a second TERM ends the process.
process.once("SIGTERM", () => {
  console.log("saving");
  setTimeout(() => {
    console.log("all is saved");
    process.exit(1);
  }, 300);
});
require("node:fs").writeFileSync("at-work", "");
setTimeout(() => {}, 600_000);
