// Sets up the page. `?largest=16` stops the timing at 2^16 pairs.
import { drawCloud } from "./cloud.js";
import { measure } from "./measure.js";
import { asText, drawPlot } from "./plot.js";

const element = (id) => document.getElementById(id);
const complain = (error) => (element("problem").textContent = error.message);
const SMALLEST = 10;
const LARGEST = 22;

async function start() {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("This browser offers no WebGPU. It also needs https, or localhost.");
  if (!(await fetch("plans/pairs-16/plan.json")).ok) throw new Error("The plans are missing: run export.sh.");
  const device = await adapter.requestDevice();
  device.onuncapturederror = (event) => complain(event.error);
  device.lost.then(complain);

  const asked = Number(new URLSearchParams(location.search).get("largest"));
  const largest = asked >= SMALLEST && asked <= LARGEST ? Math.floor(asked) : LARGEST;
  const button = element("measure");
  drawPlot(element("plot"), [], SMALLEST, largest);
  button.onclick = async () => {
    button.disabled = true;
    const times = [];
    try {
      for (let power = SMALLEST; power <= largest; ++power) {
        element("status").textContent = `Sorting 2^${power} pairs...`;
        times.push(await measure(device, power));
        drawPlot(element("plot"), times, SMALLEST, largest);
      }
      const name = [adapter.info?.vendor, adapter.info?.architecture].filter(Boolean).join(" ") || "this GPU";
      element("status").textContent =
        `Every result equals JavaScript's stable sort. 2^${largest} pairs took ${asText(times.at(-1))} on ${name}.`;
    } catch (error) {
      element("status").textContent = "";
      complain(error);
    }
    button.disabled = false;
  };

  const drawFrame = await drawCloud(device, element("cloud"));
  button.disabled = false;
  for (;;) {
    const now = await new Promise(requestAnimationFrame);
    if (button.disabled) continue; // Drawing would disturb the timing.
    drawFrame(now / 3000, element("sorted").checked);
    await device.queue.onSubmittedWorkDone();
  }
}

start().catch(complain);
