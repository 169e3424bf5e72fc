// Serves the built page, on loopback unless --host says otherwise.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { context } from "esbuild";

const options = {
  host: { type: "string", default: "127.0.0.1" },
  port: { type: "string", default: "8080" },
  folder: { type: "string", default: fileURLToPath(new URL("../dist/page", import.meta.url)) },
};
const { host, port, folder } = parseArgs({ options }).values;
const servedir = resolve(process.env.INIT_CWD ?? "", folder); // npm runs scripts in the package's folder
if (!existsSync(servedir)) {
  console.error(`${servedir} does not exist. Run \`npm run build\` first.`);
  process.exit(1);
}
const server = await (await context({})).serve({ servedir, host, port: Number(port) });
console.log(`http://${host}:${server.port}/`);
