process.on("exit", () => console.log("the exit listener ran"));
require("node:fs").writeFileSync("at-work", "");
setTimeout(() => {}, 600_000);
