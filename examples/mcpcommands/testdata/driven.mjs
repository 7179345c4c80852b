// The official TypeScript SDK's client, run in the directory of the peers with a server
// as JSON, and "true" if it is to have capabilities. Each line of stdin is an action and
// its argument. Each line of stdout is a result, an error, or something that it has heard.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(`${process.cwd()}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const types = require("@modelcontextprotocol/sdk/types.js");

setTimeout(() => process.exit(98), 55_000).unref();

const say = (message) => console.log(JSON.stringify(message));
const capable = process.argv[3] === "true";
const capabilities = capable ? { elicitation: {}, sampling: {}, roots: {} } : {};
const client = new Client({ name: "test-host", version: "1.0.0" }, { capabilities });
client.onerror = (error) => {
  console.error(`protocol error: ${error}`);
  process.exitCode = 1;
};
client.setNotificationHandler(types.ToolListChangedNotificationSchema, () => say({ heard: "tools changed" }));
client.setNotificationHandler(types.ResourceUpdatedNotificationSchema, (n) => say({ heard: `updated ${n.params.uri}` }));
client.setNotificationHandler(types.LoggingMessageNotificationSchema, (n) => say({ heard: `log ${n.params.level}` }));
if (capable) {
  client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: "decline" }));
  client.setRequestHandler(types.CreateMessageRequestSchema, () => ({ model: "test-model", role: "assistant", content: { type: "text", text: "Hi" } }));
  client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///test-root" }] }));
}

await client.connect(new StdioClientTransport(JSON.parse(process.argv[2])));
const offers = client.getServerCapabilities();
if (offers.logging) await client.setLoggingLevel("error");

const actions = {
  async describe() {
    const all = [client.getServerVersion(), offers, client.getInstructions()];
    let cursor;
    do {
      all.push(await client.listTools({ cursor }));
    } while ((cursor = all.at(-1).nextCursor));
    if (offers.prompts) all.push(await client.listPrompts(), await client.listResources());
    return all;
  },
  call: (name) => client.callTool({ name, arguments: { message: "hello" } }),
  subscribe: (uri) => client.subscribeResource({ uri }),
};
for await (const line of createInterface(process.stdin)) {
  const [action, argument] = line.split(" ");
  await actions[action](argument).then((result) => say({ result }), (error) => say({ error: `${error}` }));
}
await client.close();
