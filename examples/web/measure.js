// Checks and times the sort of 2^power pairs, by the smallest exported plan that holds them.
import { loadPlan } from "./lanesort-plan.js";

const PLANNED_POWERS = [12, 16, 22];
const sorters = new Map();

async function makeSorter(device, power) {
  const plan = await loadPlan(device, `plans/pairs-${power}`);
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffers = Object.fromEntries(plan.buffers.map((b) => [b.name, device.createBuffer({ size: b.bytes, usage })]));
  const unsorted = device.createBuffer({ size: buffers.keys.size, usage });
  return { ...buffers, unsorted, record: plan.bind(buffers) };
}

export async function readBack(device, buffer, size = buffer.size) {
  const copy = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, copy, 0, size);
  device.queue.submit([encoder.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  const bytes = copy.getMappedRange().slice(0);
  copy.destroy();
  return bytes;
}

/** Gives the milliseconds of one sort, with the copy that restores its keys. Throws if its result is wrong. */
export async function measure(device, power) {
  const planned = PLANNED_POWERS.find((each) => each >= power);
  if (!sorters.has(planned)) sorters.set(planned, await makeSorter(device, planned));
  const { keys, values, count, unsorted, record } = sorters.get(planned);

  const length = 2 ** power;
  const input = Float32Array.from({ length }, () => Math.random() - 0.5);
  const order = Uint32Array.from({ length }, (_, i) => i);
  device.queue.writeBuffer(unsorted, 0, input);
  device.queue.writeBuffer(values, 0, order);
  device.queue.writeBuffer(count, 0, Uint32Array.of(length));
  const run = async (repeats) => {
    const encoder = device.createCommandEncoder();
    for (let i = 0; i < repeats; ++i) {
      encoder.copyBufferToBuffer(unsorted, 0, keys, 0, 4 * length);
      record(encoder);
    }
    const commands = encoder.finish();
    const start = performance.now();
    device.queue.submit([commands]);
    await device.queue.onSubmittedWorkDone();
    return (performance.now() - start) / repeats;
  };

  await run(1);
  const foundKeys = new Float32Array(await readBack(device, keys, 4 * length));
  const foundOrder = new Uint32Array(await readBack(device, values, 4 * length));
  order.sort((a, b) => input[a] - input[b] || a - b);
  const wrong = order.findIndex((from, i) => foundOrder[i] !== from || foundKeys[i] !== input[from]);
  if (wrong >= 0) throw new Error(`The sort of 2^${power} pairs is wrong at position ${wrong}.`);

  // The browser's clock is coarse, and a submission takes a round trip, so short sorts go many at a time.
  return run(Math.min(Math.ceil(300 / Math.max(await run(1), 1)), 200));
}
