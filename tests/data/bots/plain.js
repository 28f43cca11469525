// Takes the first free point of tic-tac-toe.

require("node:os").userInfo();
let free = ["a1", "b1", "c1", "a2", "b2", "c2", "a3", "b3", "c3"];
const input = require("node:readline").createInterface({ input: process.stdin });
input.on("line", (line) => {
  if (line.startsWith("END")) process.exit();
  free = free.filter((point) => point !== line);
  if (line !== "orange" && free.length > 0) console.log(free.shift());
});
