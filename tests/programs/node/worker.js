process.on("message", () => {
  console.log("the worker is finishing");
  setTimeout(() => process.send("the worker's results"), 300);
});
process.send("ready");
