// launcher.js LAUNCHER checks that npm's launcher changes nothing that proctree promises.
const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const readline = require("node:readline");
const { test } = require("node:test");

const launcher = process.argv[2];
const options = { timeout: 120_000 };

// The root prints its pid, and then each signal. USR2 takes the same way as the others, so
// a signal that came twice would come before it.
const root = `
  for (const s of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"]) process.on(s, () => console.log(s));
  process.on("SIGUSR2", () => setImmediate(() => process.exit(7)));
  setTimeout(() => process.exit(99), 55_000);
  console.log(process.pid);`;
const run = ["run", "--grace", "50s", "--", process.execPath, "-e", root];

// start gives the command a process group of its own.
function start(command, args, env) {
  const child = spawn(command, args, { detached: true, stdio: ["pipe", "pipe", "inherit"], env });
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return { child, exit: once(child, "exit"), line: async () => (await lines.next()).value };
}

test("status, arguments and streams", options, () => {
  const streams = "readlink /proc/$$/fd/0 /proc/$$/fd/1";
  const script = `${streams}; "$0" run -- sh -c '${streams}; echo "[$1][$2]"; exit 7' - "" "a 'b"`;
  const { status, stdout, stderr } = spawnSync("sh", ["-c", script, launcher], { encoding: "utf8" });
  const [stdin, output, ...inside] = stdout.trim().split("\n");
  assert.deepEqual([status, stderr, inside], [7, "", [stdin, output, "[][a 'b]"]]);
});

for (const signal of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"]) {
  for (const target of ["launcher", "group"]) {
    test(`${signal} to the ${target}`, options, async () => {
      const { child, exit, line } = start(launcher, run);
      await line();
      // proctree forgives a copy that comes at once, so the launcher is made late.
      const late = target === "group" && !process.execve;
      if (late) child.kill("SIGSTOP");
      process.kill(target === "group" ? -child.pid : child.pid, signal);
      assert.equal(await line(), signal);
      if (late) child.kill("SIGCONT");
      child.kill("SIGUSR2");
      assert.deepEqual([await line(), await exit], [undefined, [7, null]]);
    });
  }
}

test("Ctrl-C", options, async () => {
  const env = { ...process.env, SHELL: "/bin/sh", LAUNCHER: launcher, NODE: process.execPath, ROOT: root };
  const command = 'stty -echo; echo $$; exec "$LAUNCHER" run --grace 50s -- "$NODE" -e "$ROOT"';
  const { child, exit, line } = start("script", ["-qec", command, "/dev/null"], env);
  const pid = Number(await line());
  assert.ok(pid > 1);
  await line();
  child.stdin.write("\x03");
  assert.equal(await line(), "SIGINT");
  process.kill(pid, "SIGUSR2");
  assert.deepEqual([await line(), await exit], [undefined, [7, null]]);
});

test("SIGKILL to the launcher stops the tree", options, async () => {
  const { child, line } = start(launcher, run);
  const pid = Number(await line());
  assert.ok(pid > 1);
  child.kill("SIGKILL");
  assert.equal(await line(), "SIGTERM");
  process.kill(pid, "SIGUSR2");
  assert.equal(await line(), undefined);
});

test("Node.js stays in between only if it lacks execve", options, async () => {
  const { child, exit, line } = start(launcher, ["run", "--", "sh", "-c", "echo; read -r _"]);
  await line();
  const program = fs.readlinkSync(`/proc/${child.pid}/exe`);
  child.stdin.end("\n");
  await exit;
  assert.match(program, process.execve ? /\/proctree$/ : /\/node$/);
});
