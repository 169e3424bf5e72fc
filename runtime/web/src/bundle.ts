// Opening a bundle from memory, and running its graphs.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { InferenceSession, InferenceSessionFactory, TensorConstructor } from "onnxruntime-common";
import { ModelError } from "./errors.js";
import type { Manifest, Role, StoredFile } from "./manifest.js";

/** The module `onnxruntime-web`, `onnxruntime-node` or `onnxruntime-react-native`. */
export interface Runtime {
  InferenceSession: InferenceSessionFactory;
  Tensor: TensorConstructor;
}

/** Gives the bytes of one of the bundle's files, by its name. */
export type Reader = (file: string) => Uint8Array | Promise<Uint8Array>;

/** Takes packed RGB of the graph's size, and gives each output flattened. */
export type Runner<Outputs> = (rgb: Uint8Array) => Promise<Outputs>;

const MANIFEST_FILE = "manifest.json";
const FORMAT_VERSION = 1;
const ROLES: Role[] = ["locator", "gate", "segmenter"];
const VARIANTS = ["int8", "fp32", "fp16"];
const REMEDY = "Copy or export the bundle again.";

export class Bundle {
  private readonly sessions: InferenceSession[] = [];

  private constructor(
    private readonly reader: Reader,
    readonly manifest: Manifest,
    /** The SHA-256 of the manifest, which holds the hash of every other file. */
    readonly digest: string,
    readonly variant: string,
  ) {}

  static async open(reader: Reader): Promise<Bundle> {
    const bytes = await orModelError(`${MANIFEST_FILE} cannot be read`, () => reader(MANIFEST_FILE));
    return orModelError(`${MANIFEST_FILE} cannot be used`, () => {
      const manifest: Manifest = JSON.parse(new TextDecoder().decode(bytes));
      const { format_version, resize, crop, graphs } = manifest;
      if (format_version > FORMAT_VERSION) {
        throw new ModelError(
          `${MANIFEST_FILE} has format ${format_version}; this client reads ${FORMAT_VERSION}. Upgrade edgeretina.`,
        );
      }
      const missing = (["format_version", "graphs", "capture", ...ROLES] as const).filter((key) => !manifest[key]);
      if (missing.length) throw new Error(`it lacks ${missing.join(", ")}`);
      if (resize !== "bilinear-halving" || crop !== "stretched") throw new Error(`${resize}, ${crop} is unknown`);
      const variant = VARIANTS.find((name) => ROLES.every((role) => graphs[role][name]));
      if (!variant) throw new ModelError("The bundle has no ONNX graphs. Export it with `--target onnx`.");
      return new Bundle(reader, manifest, bytesToHex(sha256(bytes)), variant);
    });
  }

  /** Every file that `read` may be asked for: what an app has to ship, with the manifest. */
  get files(): StoredFile[] {
    return [...ROLES.map((role) => this.manifest.graphs[role][this.variant]), this.manifest.reference.image];
  }

  async read({ file, sha256: expected }: StoredFile): Promise<Uint8Array> {
    const bytes = await orModelError(`${file} cannot be read`, () => this.reader(file));
    if (bytesToHex(sha256(bytes)) !== expected) {
      throw new ModelError(`${file} is damaged: it does not match the manifest's hash. ${REMEDY}`);
    }
    return bytes;
  }

  async runner<Outputs>(role: Role, runtime: Runtime, options?: InferenceSession.SessionOptions) {
    const graph = await this.read(this.manifest.graphs[role][this.variant]);
    const session = await runtime.InferenceSession.create(graph, options);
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
