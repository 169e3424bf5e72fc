// Opening a bundle from memory, and running its graphs.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Env, InferenceSession, InferenceSessionFactory, TensorConstructor } from "onnxruntime-common";
import { ModelError } from "./errors.js";
import type { Manifest, Role, StoredFile } from "./manifest.js";

/** The module `onnxruntime-web`, `onnxruntime-node` or `onnxruntime-react-native`. */
export interface Runtime {
  InferenceSession: InferenceSessionFactory;
  Tensor: TensorConstructor;
  env?: Pick<Env, "versions">;
}

/** Gives the bytes of one of the bundle's files, by its name. */
export type Reader = (file: string) => Uint8Array | Promise<Uint8Array>;

/** Takes packed RGB of the graph's size, and gives each output flattened. */
export type Runner<Outputs> = (rgb: Uint8Array) => Promise<Outputs>;

const MANIFEST_FILE = "manifest.json";
const FORMAT_VERSION = 1;
const ROLES: Role[] = ["locator", "gate", "segmenter"];
const VARIANTS = ["web-int8", "int8", "fp32", "fp16"]; // the first is the fastest in WebAssembly, and only there
const SHARED_WEIGHTS = "weights"; // what a `web` graph calls its part
const REMEDY = "Copy or export the bundle again.";

// The runtime has one place for a graph's weights, so graphs that loaded at once would get each other's.
let creating: Promise<unknown> = Promise.resolve();

export class Bundle {
  private readonly sessions: InferenceSession[] = [];

  private constructor(
    private readonly reader: Reader,
    readonly manifest: Manifest,
    /** The SHA-256 of the manifest, which holds the hash of every other file. */
    readonly digest: string,
    readonly variant: string,
  ) {}

  /** Takes the first of `variants` that the bundle holds. */
  static async open(reader: Reader, variants = VARIANTS): Promise<Bundle> {
    const bytes = await orModelError(`${MANIFEST_FILE} cannot be read`, () => reader(MANIFEST_FILE));
    return orModelError(`${MANIFEST_FILE} cannot be used`, () => {
      const manifest: Manifest = JSON.parse(new TextDecoder().decode(bytes));
      const { format_version, resize, crop } = manifest;
      if (format_version > FORMAT_VERSION) {
        throw new ModelError(
          `${MANIFEST_FILE} has format ${format_version}; this client reads ${FORMAT_VERSION}. Upgrade edgeretina.`,
        );
      }
      const missing = (["format_version", "graphs", "capture", ...ROLES] as const).filter((key) => !manifest[key]);
      if (missing.length) throw new Error(`it lacks ${missing.join(", ")}`);
      if (resize !== "bilinear-halving" || crop !== "stretched") throw new Error(`${resize}, ${crop} is unknown`);
      const variant = variants.find((name) => holds(manifest, name));
      if (!variant)
        throw new ModelError(
          `The bundle has no ONNX graphs in ${variants.join(" or ")}. Export it with \`--target onnx\`.`,
        );
      return new Bundle(reader, manifest, bytesToHex(sha256(bytes)), variant);
    });
  }

  /** The fastest in WebAssembly of each precision that the bundle holds. */
  get precisions(): string[] {
    const held = VARIANTS.filter((name) => holds(this.manifest, name));
    return held.filter((name) => !held.includes(`web-${name}`));
  }

  /** Every file that `read` may be asked for: what an app has to ship, with the manifest. */
  get files(): StoredFile[] {
    const graphs = ROLES.map((role) => this.manifest.graphs[role][this.variant]);
    return [...graphs.flatMap((graph) => [graph, ...(graph.parts ?? [])]), this.manifest.reference.image];
  }

  async read({ file, sha256: expected }: StoredFile): Promise<Uint8Array> {
    const bytes = await orModelError(`${file} cannot be read`, () => this.reader(file));
    if (bytesToHex(sha256(bytes)) !== expected) {
      throw new ModelError(`${file} is damaged: it does not match the manifest's hash. ${REMEDY}`);
    }
    return bytes;
  }

  async runner<Outputs>(role: Role, runtime: Runtime, options?: InferenceSession.SessionOptions) {
    const stored = this.manifest.graphs[role][this.variant];
    const [graph, data] = await Promise.all([stored, ...(stored.parts ?? [])].map((file) => this.read(file)));
    const weights = data && { externalData: [{ path: SHARED_WEIGHTS, data }] };
    const created = creating.then(() => runtime.InferenceSession.create(graph, { ...options, ...weights }));
    creating = created.catch(() => {});
    const session = await created;
    this.sessions.push(session);
    const side = this.manifest[role].size_px;
    return async (rgb: Uint8Array) => {
      const outputs = await session.run({ image: new runtime.Tensor("uint8", rgb, [1, side, side, 3]) });
      return Object.fromEntries(Object.entries(outputs).map(([name, tensor]) => [name, tensor.data])) as Outputs;
    };
  }

  async release(): Promise<void> {
    await Promise.all(this.sessions.splice(0).map((session) => session.release()));
  }
}

const holds = ({ graphs }: Manifest, variant: string) => ROLES.every((role) => graphs[role][variant]);

/** Those that `runtime` runs well, the fastest first. */
export function variantsFor(runtime: Runtime): string[] {
  return VARIANTS.slice(runtime.env?.versions.web ? 0 : 1);
}

/** A reader for a bundle that a web server holds. `folder` ends in a slash. */
export function fetchFrom(folder: string): Reader {
  return async (file) => {
    const response = await fetch(folder + encodeURIComponent(file));
    if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  };
}

async function orModelError<Value>(what: string, work: () => Value | Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (cause) {
    throw cause instanceof ModelError ? cause : new ModelError(`${what} (${cause}). ${REMEDY}`, { cause });
  }
}
