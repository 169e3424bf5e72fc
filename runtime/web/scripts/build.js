// Builds the capture page into static files. The client has to be compiled first, as `npm run build` does.

import { createHash } from "node:crypto";
import { cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { Bundle } from "../dist/client/index.js";

const at = (path) => fileURLToPath(new URL(path, import.meta.url));
const shipped = (name) => ({ type: "string", default: at(`../../../edgeretina/models/${name}`) });
const { values } = parseArgs({ options: { model: shipped("live"), baseline: shipped("m2unet") } });
const out = at("../dist/page");

await rm(out, { recursive: true, force: true });
for (const [name, given] of Object.entries(values)) {
  const folder = resolve(process.env.INIT_CWD ?? "", given); // npm runs scripts in the package's folder
  const bundle = await Bundle.open((file) => readFile(join(folder, file)));
  await mkdir(join(out, name), { recursive: true });
  await cp(join(folder, "manifest.json"), join(out, name, "manifest.json"));
  for (const stored of bundle.files) await writeFile(join(out, name, stored.file), await bundle.read(stored));
}
await cp(at("../page/index.html"), join(out, "index.html"));
await cp(at("../node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm"), join(out, "runtime.wasm"));

const options = { outdir: out, bundle: true, minify: true, target: "es2022" };
await build({
  ...options,
  format: "esm",
  entryPoints: ["main.ts", "worker.ts", "style.css"].map((name) => at(`../page/${name}`)),
});

// The hash changes the service worker, which is what makes a browser fetch a new build.
const files = (await readdir(out, { recursive: true })).filter((file) => file.includes(".")).sort();
const hash = createHash("sha256");
for (const file of files) hash.update(await readFile(join(out, file)));
const define = { FILES: JSON.stringify(files), BUILD: JSON.stringify(hash.digest("hex")) };
await build({ ...options, define, entryPoints: [at("../page/offline.js")] });
console.log(`Built ${out}`);
