// The service worker keeps one whole build, so that the page opens without a network. The build defines FILES and BUILD.

const prefix = `edgeretina ${self.registration.scope} `;
const cacheName = prefix + BUILD;

self.addEventListener("install", (event) => {
  const requests = ["./", ...FILES.filter((file) => file !== "index.html")].map(
    (file) => new Request(file, { cache: "no-cache" }),
  );
  event.waitUntil(caches.open(cacheName).then((cache) => cache.addAll(requests)));
});

self.addEventListener("activate", (event) => {
  const isOld = (name) => name.startsWith(prefix) && name !== cacheName;
  event.waitUntil(caches.keys().then((names) => Promise.all(names.filter(isOld).map((name) => caches.delete(name)))));
});

self.addEventListener("fetch", (event) => {
  const kept = caches.match(event.request.url.replace("/index.html", "/"), { cacheName, ignoreSearch: true });
  event.respondWith(kept.then((response) => response ?? fetch(event.request)));
});
