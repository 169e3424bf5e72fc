// The few things that every part of the page does to the document.

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Shows a message until it is dismissed; an empty one takes the last away. */
export function notify(message: unknown): void {
  byId("notice-text").textContent = message instanceof Error ? message.message : String(message);
  byId("notice").hidden = !message;
}

export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // Safari reads it only after its own prompt
}
