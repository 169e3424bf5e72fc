// Answers the cases of tests/clients/conftest.py, in Node or in a browser. Files come and go through `server`.

import { Analyzer, fetchFrom, masks } from "edgeretina";

export async function answer(runtime, server) {
  runtime.env.wasm.numThreads = 1;
  const read = fetchFrom(`${server}cases/`);
  const write = (file, body) => fetch(`${server}out/${file}`, { method: "PUT", body });
  const analyzer = await Analyzer.load(runtime, fetchFrom(`${server}bundle/`));
  const cases = JSON.parse(new TextDecoder().decode(await read("cases.json")));
  const answers = { clips: {}, vectors: {} };
  for (const clip of cases.clips) answers.clips[clip.name] = await play(clip, analyzer, read, write);
  for (const vector of cases.vectors) answers.vectors[vector.name] = follow(vector, analyzer);
  await write("results.json", JSON.stringify(answers));
  await analyzer.close();
}

async function play({ name, frames }, analyzer, read, write) {
  const capture = analyzer.capture();
  const answers = [];
  for (const [index, { file, timestamp_s, ...layout }] of frames.entries()) {
    const data = await read(file);
    const result = await analyzer.analyze({ data, ...layout }, capture, { timestampS: timestamp_s });
    data.fill(0); // as a camera reuses its buffer
    answers.push({ ...result.quality, field: result.field && Object.values(result.field) });
    for (const [kind, mask] of Object.entries(masks(result))) await write(`${name}.${index}.${kind}.raw`, mask);
  }
  const { best } = capture;
  if (best) await write(`${name}.best.raw`, best.frame.data);
  return { frames: answers, best: best && frames.findIndex((frame) => frame.timestamp_s === best.timestampS) };
}

function follow({ require_disc, steps }, analyzer) {
  let capture;
  return steps.map(({ reset, size_wh: [width, height], timestamp_s, dropped, place: found, seen }, index) => {
    if (reset || !capture) capture = analyzer.capture(require_disc);
    const [x, y, radius] = found?.field ?? [];
    const given = found && { field: { x, y, radius }, box: found.box, offCentre: found.off_centre };
    const place = capture.steady(given, { width, height });
    const evidence = seen && { ...seen, place, discInView: seen.disc_in_view };
    const reasons = capture.judge(evidence, { timestampS: timestamp_s, dropped });
    if (!reasons.length) capture.consider({ quality: evidence, frame: { data: [] }, index });
    return { box: place?.box ?? null, reasons, best: capture.best?.index ?? null };
  });
}
