// Serves the built page, on loopback unless --host says otherwise.

import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { context } from "esbuild";

const options = { host: { type: "string", default: "127.0.0.1" }, port: { type: "string", default: "8080" } };
const { host, port } = parseArgs({ options }).values;
const servedir = fileURLToPath(new URL("../dist/page", import.meta.url));
if (!existsSync(servedir)) {
  console.error(`${servedir} does not exist. Run \`npm run build\` first.`);
  process.exit(1);
}
const server = await (await context({})).serve({ servedir, host, port: Number(port) });
console.log(`http://${host}:${server.port}/`);
