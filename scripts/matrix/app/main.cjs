require("./cycle.cjs")(require("@adjudicate/runtime")).then(console.log);
