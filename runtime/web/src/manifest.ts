// The part of manifest.json that a client reads. docs/bundles.md explains each key.

export type Role = "locator" | "gate" | "segmenter";

export interface LocatorSettings {
  size_px: number;
  max_halvings: number;
  min_found: number;
  second_look_below: number;
  second_look_reach: number;
  margin: number;
}

export interface GateSettings {
  size_px: number;
  min_score: number;
  min_fundus: number;
  min_fault: number;
  min_disc: number;
  min_diameter_px: number;
  max_off_centre: number;
  faults: string[];
  guidance: Record<string, string>;
}

export interface CaptureSettings {
  hold_within: number;
  hysteresis: number;
  search_cells: number;
  min_match: number;
  min_shift: number;
  max_speed: number;
  nominal_rate_hz: number;
}

export interface StoredFile {
  file: string;
  sha256: string;
  /** For a `web` graph, the one file that holds its weights. */
  parts?: StoredFile[];
}

export interface Manifest {
  format_version: number;
  name: string;
  resize: string;
  crop: string;
  locator: LocatorSettings;
  gate: GateSettings;
  segmenter: { size_px: number; thresholds: Record<string, number> };
  capture: CaptureSettings;
  graphs: Record<Role, Record<string, StoredFile>>;
  reference: { image: StoredFile };
}
