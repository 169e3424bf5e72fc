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
const folders = { model: shipped("live"), baseline: shipped("m2unet"), out: { type: "string" } };
const { values } = parseArgs({ options: folders });
const given = (folder) => resolve(process.env.INIT_CWD ?? "", folder); // npm runs scripts in the package's folder
const out = values.out ? given(values.out) : at("../dist/page");

if (values.out)
  await mkdir(out); // a new folder, so that nothing of the caller's is replaced
else await rm(out, { recursive: true, force: true });
for (const name of ["model", "baseline"]) {
  const read = (file) => readFile(join(given(values[name]), file));
  const { precisions } = await Bundle.open(read);
  await mkdir(join(out, name), { recursive: true });
  await writeFile(join(out, name, "manifest.json"), await read("manifest.json"));
  for (const variant of name === "baseline" ? precisions : precisions.slice(0, 1)) {
    const bundle = await Bundle.open(read, [variant]);
    for (const stored of bundle.files) await writeFile(join(out, name, stored.file), await bundle.read(stored));
  }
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
