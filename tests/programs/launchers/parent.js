// Has no handler, so its child outlives it.
require("node:child_process").spawn("./careful", { stdio: process.argv[2] });
