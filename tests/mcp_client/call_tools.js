// Usage: call_tools.js CLIENT CALLS (URL [TOKEN] | -- PROGRAM ARGUMENT...)
// Lists the tools with one of the official clients, makes CALLS ({name: arguments}), and prints all that as JSON.
// CLIENT is "sdk", "legacy" or "stateless"; the last two are the newer client in its two eras.
import process from "node:process";

const [kind, calls, target, ...rest] = process.argv.slice(2);
const modules =
  kind === "sdk"
    ? ["index", "stdio", "streamableHttp"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`)
    : ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"];
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(await Promise.all(modules.map((name) => import(name)))),
);

const client = new Client({ name: "test", version: "1" }, kind === "stateless" ? { versionNegotiation: { mode: "auto" } } : {});
await client.connect(
  target === "--"
    ? new StdioClientTransport({ command: rest[0], args: rest.slice(1), env: process.env })
    : new StreamableHTTPClientTransport(new globalThis.URL(target), {
        requestInit: { headers: rest[0] ? { Authorization: `Bearer ${rest[0]}` } : {} },
      }),
);
const { tools } = await client.listTools();
const results = {};
for (const [name, given] of Object.entries(JSON.parse(calls))) {
  results[name] = await client.callTool({ name, arguments: given });
}
process.stdout.write(JSON.stringify({ version: client.getNegotiatedProtocolVersion?.(), tools, results }));
await client.close();
