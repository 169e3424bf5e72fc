/** The caller's frame cannot be used. */
export class InputError extends Error {
  override name = "InputError";
}

/** The bundle is missing, damaged or too new. */
export class ModelError extends Error {
  override name = "ModelError";
}
