// The platform packages exist only once they are published.
declare module "@adjudicate/runtime-*";
