module.exports = require("@adjudicate/runtime/adapter-runtime");
