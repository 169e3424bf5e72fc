export { Analyzer, type Options } from "./analyzer.js";
export { Bundle, fetchFrom, type Reader, type Runtime } from "./bundle.js";
export { Capture, type Timing } from "./capture.js";
export { InputError, ModelError } from "./errors.js";
export { type Frame, toRgba } from "./frame.js";
export type { Box, Field, Size } from "./geometry.js";
export type { Manifest } from "./manifest.js";
export { type Masks, masks, type Quality, type Result } from "./result.js";
