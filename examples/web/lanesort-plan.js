// Runs a plan that `lanesort explain --emit wgsl` has exported. It needs nothing else, so copy it into your project.
//
//   const plan = await loadPlan(device, "plans/depth");
//   const record = plan.bind({ keys, values, count });   // GPUBuffers, by their names in plan.json
//   record(encoder);                                     // each frame

const UNIFORM_ALIGNMENT = 256;

async function fetchText(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${url}: ${response.status} ${response.statusText}`);
  return response.text();
}

async function compile(device, folder, kernel) {
  const entry = (binding, type) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } });
  const storage = kernel.bindings.map((b) => entry(b.binding, b.access === "read" ? "read-only-storage" : "storage"));
  const layout = device.createBindGroupLayout({ entries: [entry(0, "uniform"), ...storage] });
  const module = device.createShaderModule({ label: kernel.file, code: await fetchText(`${folder}/${kernel.file}`) });
  const pipeline = await device.createComputePipelineAsync({
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute: { module, entryPoint: kernel.entry_point },
  });
  return { layout, pipeline, bindings: kernel.bindings };
}

/** Each step's scalars, in one buffer. Gives the binding of each. */
function uploadScalars(device, steps) {
  const sizes = steps.map((step) => 16 * Math.ceil((step.scalars?.length || 1) / 4));
  const stride = UNIFORM_ALIGNMENT * Math.ceil(Math.max(16, ...sizes) / UNIFORM_ALIGNMENT);
  const size = stride * steps.length;
  const buffer = device.createBuffer({ size, usage: GPUBufferUsage.UNIFORM, mappedAtCreation: true });
  const words = new Uint32Array(buffer.getMappedRange());
  steps.forEach((step, i) => words.set(step.scalars ?? [], (i * stride) / 4));
  buffer.unmap();
  return sizes.map((size, i) => ({ buffer, offset: i * stride, size }));
}

export async function loadPlan(device, folder) {
  const plan = JSON.parse(await fetchText(`${folder}/plan.json`));
  if (plan.format !== "lanesort-plan" || plan.format_version !== 1 || plan.language !== "wgsl") {
    throw new Error(`${folder}/plan.json is not a plan of format 1 in WGSL`);
  }
  if (plan.scratch_bytes > device.limits.maxBufferSize) {
    throw new Error(`the plan's scratch needs a device whose maxBufferSize is at least ${plan.scratch_bytes}`);
  }
  const kernels = await Promise.all(plan.kernels.map((kernel) => compile(device, folder, kernel)));
  const scalars = uploadScalars(device, plan.steps);

  /** Gives a function that records one run. Without `buffers.scratch` (Storage and CopyDst), it makes its own. */
  function bind(buffers) {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
    buffers = { ...buffers, scratch: buffers.scratch ?? device.createBuffer({ size: plan.scratch_bytes, usage }) };
    const needs = [...plan.buffers, { name: "scratch", bytes: plan.scratch_bytes }];
    for (const { name, bytes } of needs) {
      if (!(buffers[name]?.size >= bytes)) throw new Error(`the plan needs a buffer "${name}" of ${bytes} bytes`);
    }
    if (new Set(needs.map(({ name }) => buffers[name])).size < needs.length) {
      throw new Error("each of the plan's buffers must be a GPUBuffer of its own");
    }

    // A binding cannot be empty, though a range that is never touched may be.
    const resource = ({ buffer, offset, bytes }) =>
      bytes ? { buffer: buffers[buffer], offset, size: bytes } : { buffer: device.createBuffer({ size: 4, usage }) };
    const groups = plan.steps.map((step, i) => {
      if (step.zero) return null;
      const { layout, bindings } = kernels[step.kernel];
      const storage = bindings.map(({ binding }, j) => ({ binding, resource: resource(step.buffers[j]) }));
      return device.createBindGroup({ layout, entries: [{ binding: 0, resource: scalars[i] }, ...storage] });
    });

    return (encoder) => {
      let pass = null;
      plan.steps.forEach((step, i) => {
        if (step.zero) {
          pass?.end();
          pass = null;
          encoder.clearBuffer(buffers[step.zero.buffer], step.zero.offset, step.zero.bytes);
          return;
        }
        pass ??= encoder.beginComputePass();
        pass.setPipeline(kernels[step.kernel].pipeline);
        pass.setBindGroup(0, groups[i]);
        pass.dispatchWorkgroups(...step.groups);
      });
      pass?.end();
    };
  }

  return { buffers: plan.buffers, scratchBytes: plan.scratch_bytes, bind };
}
