export * from "@adjudicate/runtime/adapter-runtime";
