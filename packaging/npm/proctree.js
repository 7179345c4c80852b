#!/usr/bin/env node
// Starts the binary from this system's package. It is a Node.js script because npm
// has one command for all systems, and no other kind runs on Windows too.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const readline = require("node:readline");
const { name, optionalDependencies } = require("./package.json");

const windows = process.platform === "win32";

function fail(message) {
  fs.writeSync(2, `proctree: ${message}\n`);
  process.exit(125);
}

function findBinary() {
  const system = `${process.platform}-${process.arch}`;
  const carrier = `@${name}/${system}`;
  if (!(carrier in optionalDependencies)) fail(`there is no npm package for ${system}; build it with Go`);
  try {
    const binary = require.resolve(`${carrier}/proctree${windows ? ".exe" : ""}`);
    fs.accessSync(binary, fs.constants.X_OK);
    return binary;
  } catch (error) {
    if (error.code !== "MODULE_NOT_FOUND") fail(error.message);
    fail(`the package ${carrier} is missing; install ${name} again on this system, with its optional dependencies`);
  }
}

// start runs the binary as a child, and ends this process as that ends.
function start(binary, args) {
  const child = spawn(binary, args, { stdio: "inherit" });
  child.on("error", (error) => fail(error.message));
  child.on("exit", (status, signal) => {
    if (!signal) process.exit(status);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    process.exit(128 + require("node:os").constants.signals[signal]); // Node.js ignores a few
  });
  return child;
}

function shell(script, options) {
  const sh = spawn("/bin/sh", ["-c", script], { stdio: ["pipe", "pipe", "ignore"], ...options });
  sh.on("error", (error) => fail(error.message));
  sh.stdin.on("error", () => {}); // it has been killed
  return sh;
}

// catchSignals calls back with each signal that was sent to this process alone. One that was sent to
// the process group, such as Ctrl-C, has reached the child too, and a second would cut the grace short.
//
// The witness is a shell in the same group. It prints the name of each signal that it gets, and
// answers each line with an empty one. So once it has answered, it has named any that we share.
function catchSignals(onOwnSignal) {
  const signals = ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2"];
  const witness = shell(`
    for s in ${signals.join(" ")}; do trap "echo SIG$s; interrupted=1" $s; done
    while interrupted=; read -r _ && echo || [ "$interrupted" ]; do :; done`);
  const unanswered = [];
  const shared = new Set();
  let gone = false;
  readline.createInterface({ input: witness.stdout })
    .on("line", (line) => {
      if (line) return shared.add(line);
      const signal = unanswered.shift();
      if (!shared.delete(signal)) onOwnSignal(signal);
    })
    .on("close", () => {
      gone = true;
      unanswered.forEach(onOwnSignal);
    });
  for (const short of signals) {
    process.on(`SIG${short}`, (signal) => {
      if (gone) return onOwnSignal(signal);
      unanswered.push(signal);
      witness.stdin.write("\n");
    });
  }
}

// relay stands in for execve on Unix. Its guard kills the child if this process is
// killed, and the child's helper then stops the tree.
function relay(binary, args) {
  const guard = shell('read -r pid && ! read -r _ && kill -KILL "$pid"', { detached: true });
  catchSignals((signal) => child.kill(signal));
  const child = start(binary, args);
  if (child.pid) guard.stdin.write(`${child.pid}\n`);
  child.prependListener("exit", () => guard.kill("SIGKILL")); // the pid may now be another's
}

const binary = findBinary();
const args = process.argv.slice(2);
if (windows) {
  // The console gives these to the child too. If this process is killed, Node.js's job object ends the child.
  for (const signal of ["SIGINT", "SIGBREAK", "SIGHUP"]) process.on(signal, () => {});
  start(binary, args);
} else if (process.execve) {
  process.execve(binary, [binary, ...args], process.env); // from Node.js 22.15
} else {
  relay(binary, args);
}
