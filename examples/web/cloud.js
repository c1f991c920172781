// A turning knot of translucent points. Blending needs them from back to front, so each frame finds their depths, sorts
// them and draws them, in one command buffer.
import { loadPlan } from "./lanesort-plan.js";

const POINTS = 12000;

const turned = /* wgsl */ `
  @group(0) @binding(0) var<uniform> angle: f32;
  @group(0) @binding(1) var<storage> points: array<vec4f>;

  // The eye looks down the z axis, so the farthest point has the least z.
  fn turned(i: u32) -> vec3f {
    let p = points[i].xyz;
    return vec3f(cos(angle) * p.x + sin(angle) * p.z, p.y, cos(angle) * p.z - sin(angle) * p.x);
  }`;

const findDepths = /* wgsl */ `${turned}
  @group(0) @binding(2) var<storage, read_write> depths: array<f32>;
  @group(0) @binding(3) var<storage, read_write> order: array<u32>;

  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= arrayLength(&points)) { return; }
    depths[id.x] = turned(id.x).z;
    order[id.x] = id.x;
  }`;

const drawPoints = /* wgsl */ `${turned}
  @group(0) @binding(2) var<storage> order: array<u32>;
  override aspect: f32;
  struct Corner { @builtin(position) position: vec4f, @location(0) offset: vec2f, @location(1) colour: vec3f }

  @vertex fn corner(@builtin(vertex_index) corner: u32, @builtin(instance_index) rank: u32) -> Corner {
    let p = turned(order[rank]);
    let offset = 2 * vec2f(f32(corner & 1), f32(corner >> 1)) - 1;
    let hue = 0.55 + 0.45 * cos(points[order[rank]].w + vec3f(0, 2.1, 4.2));
    let place = 2.9 * (p.xy + 0.1 * offset) * vec2f(1 / aspect, 1);
    return Corner(vec4f(place, 0, 11 - p.z), offset, hue * (0.8 + 0.07 * p.z));
  }

  @fragment fn shade(at: Corner) -> @location(0) vec4f {
    return vec4f(at.colour, 0.85 * max(1 - dot(at.offset, at.offset), 0));
  }`;

/** Points around a trefoil knot. The fourth number of each is its place along the knot. */
function makeKnot() {
  const spread = () => 0.42 * (Math.random() + Math.random() - 1);
  const points = new Float32Array(4 * POINTS);
  for (let i = 0; i < POINTS; ++i) {
    const t = 2 * Math.PI * Math.random();
    const centre = [Math.sin(t) + 2 * Math.sin(2 * t), Math.cos(t) - 2 * Math.cos(2 * t) + 0.4, -Math.sin(3 * t)];
    points.set([...centre.map((c) => c + spread()), t], 4 * i);
  }
  return points;
}

/** Gives a function that draws one frame. */
export async function drawCloud(device, canvas) {
  const context = canvas.getContext("webgpu");
  const format = navigator.gpu.getPreferredCanvasFormat();
  context.configure({ device, format });

  const makeBuffer = (size, usage = GPUBufferUsage.STORAGE) =>
    device.createBuffer({ size, usage: usage | GPUBufferUsage.COPY_DST });
  const plan = await loadPlan(device, "plans/pairs-16");
  const { keys, values, count } = Object.fromEntries(plan.buffers.map((b) => [b.name, makeBuffer(b.bytes)]));
  const sort = plan.bind({ keys, values, count });
  const angle = makeBuffer(4, GPUBufferUsage.UNIFORM);
  const points = makeBuffer(16 * POINTS);
  device.queue.writeBuffer(points, 0, makeKnot());
  device.queue.writeBuffer(count, 0, Uint32Array.of(POINTS));

  const depthPipeline = device.createComputePipeline({
    layout: "auto",
    compute: { module: device.createShaderModule({ code: findDepths }) },
  });
  const module = device.createShaderModule({ code: drawPoints });
  const over = { srcFactor: "src-alpha", dstFactor: "one-minus-src-alpha" };
  const drawPipeline = device.createRenderPipeline({
    layout: "auto",
    vertex: { module, constants: { aspect: canvas.width / canvas.height } },
    fragment: { module, targets: [{ format, blend: { color: over, alpha: over } }] },
    primitive: { topology: "triangle-strip" },
  });
  const bindGroup = (pipeline, buffers) =>
    device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: buffers.map((buffer, binding) => ({ binding, resource: { buffer } })),
    });
  const depthGroup = bindGroup(depthPipeline, [angle, points, keys, values]);
  const drawGroup = bindGroup(drawPipeline, [angle, points, values]);

  return (radians, sorted) => {
    device.queue.writeBuffer(angle, 0, Float32Array.of(radians));
    const encoder = device.createCommandEncoder();
    const compute = encoder.beginComputePass();
    compute.setPipeline(depthPipeline);
    compute.setBindGroup(0, depthGroup);
    compute.dispatchWorkgroups(Math.ceil(POINTS / 64));
    compute.end();

    if (sorted) sort(encoder);

    const view = context.getCurrentTexture().createView();
    const render = encoder.beginRenderPass({
      colorAttachments: [{ view, clearValue: [0.04, 0.05, 0.07, 1], loadOp: "clear", storeOp: "store" }],
    });
    render.setPipeline(drawPipeline);
    render.setBindGroup(0, drawGroup);
    render.draw(4, POINTS);
    render.end();
    device.queue.submit([encoder.finish()]);
  };
}
