// What the comparison with Python does not reach: other layouts, the gate turned off, and bad input.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Analyzer, Bundle, masks, toRgba } from "edgeretina";
import * as runtime from "onnxruntime-web";

runtime.env.wasm.numThreads = 1;
const shipped = (name) => (file) =>
  readFileSync(new URL(`../../../edgeretina/models/${name}/${file}`, import.meta.url));
const read = shipped("live");
const blank = { data: new Uint8Array(64 * 48 * 4), width: 64, height: 48 };

test("channel order, row padding, rotation and mirroring give the upright picture", () => {
  const frame = { data: Uint8Array.of(3, 2, 1, 6, 5, 4, 0, 9, 8, 7, 12, 11, 10), width: 2, height: 2 };
  const reds = (layout) => [
    ...toRgba({ ...frame, format: "BGR", rowStride: 7, ...layout }).data.filter((_, at) => at % 4 === 0),
  ];
  assert.deepEqual(reds({}), [1, 4, 7, 10]);
  assert.deepEqual(reds({ rotation: 90 }), [7, 1, 10, 4]);
  assert.deepEqual(reds({ rotation: 90, mirrored: true }), [1, 7, 4, 10]);
});

test("a bad frame is refused, and the calls around it still get answers", async () => {
  const analyzer = await Analyzer.load(runtime, read);
  const faults = [
    [{ data: null }, /Uint8Array/],
    [{ data: new Float32Array(blank.data.length) }, /Uint8Array/],
    [{ width: 0 }, /0×48/],
    [{ height: 49 }, /bytes, not 12288/],
    [{ format: "RGB" }, /bytes, not 12288/],
    [{ rowStride: 100 }, /100 bytes a row/],
    [{ format: "NV12" }, /format=NV12/],
    [{ rotation: 45 }, /rotation=45/],
  ];
  const [before, , after] = await Promise.all([
    analyzer.analyze(blank),
    Promise.all(
      faults.map(([fault, message]) =>
        assert.rejects(analyzer.analyze({ ...blank, ...fault }), { name: "InputError", message }),
      ),
    ),
    analyzer.analyze(blank),
  ]);
  assert.deepEqual([before.quality.reasons, after.quality.reasons, masks(after)], [["no_fundus"], ["no_fundus"], {}]);
});

test("with the gate off, the whole of a frame without a fundus is segmented", async () => {
  const result = await (await Analyzer.load(runtime, read, { gate: false })).analyze(blank);
  assert.deepEqual([result.quality.accepted, result.field, result.box], [true, null, [0, 0, 64, 48]]);
  assert.equal(masks(result).vessels.length, 64 * 48);
});

test("WebAssembly gets the web graphs, which give the maps of the plain ones, even when bundles load at once", async () => {
  const load = (reader, variant) => Analyzer.load(runtime, reader, { gate: false, variant });
  const [web, other, plain] = await Promise.all([load(read), load(shipped("m2unet")), load(read, "int8")]);
  assert.deepEqual(
    [web, other, plain].map(({ bundle }) => bundle.variant),
    ["web-int8", "web-int8", "int8"],
  );
  const stripes = { ...blank, data: blank.data.map((_, at) => 160 - 30 * (at % 4) - 20 * (at % 44 < 4)) };
  const [found, expected] = await Promise.all([web, plain].map((analyzer) => analyzer.analyze(stripes)));
  const levels = expected.probabilities.vessels;
  assert.ok(new Set(levels).size > 10);
  const errors = levels.reduce((sum, level, at) => sum + Math.abs(level - found.probabilities.vessels[at]), 0);
  assert.ok(errors < levels.length);
});

test("a native runtime, and a bundle without web graphs, get the plain ones", async () => {
  const older = JSON.parse(read("manifest.json"));
  for (const variants of Object.values(older.graphs)) delete variants["web-int8"];
  const readOlder = (file) => (file === "manifest.json" ? Buffer.from(JSON.stringify(older)) : read(file));
  const readPlain = (file) => read(file.includes("web") ? "absent" : file);
  assert.equal((await Analyzer.load(runtime, readPlain)).bundle.variant, "int8");
  assert.equal((await Analyzer.load(runtime, readOlder)).bundle.variant, "int8");
  assert.equal((await Analyzer.load({ ...runtime, env: { versions: { node: "1" } } }, read)).bundle.variant, "int8");
});

test("a damaged, incomplete or newer bundle is refused by name", async () => {
  const changed = (change) => () => Buffer.from(JSON.stringify({ ...JSON.parse(read("manifest.json")), ...change }));
  for (const [reader, message] of [
    [() => read("absent"), /manifest.json cannot be read/],
    [() => Buffer.from("<html>"), /manifest.json cannot be used/],
    [changed({ format_version: 2 }), /format 2.*Upgrade/],
    [changed({ capture: undefined }), /lacks capture/],
    [changed({ crop: "padded" }), /padded is unknown/],
    [changed({ graphs: { locator: {} } }), /no ONNX graphs/],
  ]) {
    await assert.rejects(Bundle.open(reader), { name: "ModelError", message });
  }
  const truncated = (file) => read(file).subarray(file.startsWith("gate") ? 1 : 0);
  await assert.rejects(Analyzer.load(runtime, truncated), { name: "ModelError", message: /gate.*is damaged/ });
});
