// The calibration check: dots to look at, and a drawing of where the gaze fell.
import { $, make, sleep } from "./common.js";

const PLACES = [[0.5, 0.5], [0.25, 0.15], [0.75, 0.15], [0.75, 0.85], [0.25, 0.85]];
// The eye, or the hand, needs a moment to get there.
const ARRIVING_MS = 1000, LOOKING_MS = 800;

/** `gaze.listen(work)` passes samples to `work` until it is called again. */
export async function lookAtDots(gaze) {
  const dots = [];
  $("dot").hidden = false;
  for (const [across, down] of PLACES) {
    const samples = [], [left, top] = [across * innerWidth, down * innerHeight];
    Object.assign($("dot").style, { left: `${left}px`, top: `${top}px` });
    await sleep(ARRIVING_MS);
    gaze.listen(({ x, y }) => x.forEach((value, index) => samples.push([value, y[index]])));
    await sleep(LOOKING_MS);
    gaze.listen();
    const [x, y] = Foveate.view(gaze.screenWidth).toScreen(left, top);
    dots.push({ x, y, gaze: samples });
  }
  $("dot").hidden = true;
  return { screen: Foveate.view(gaze.screenWidth).screen, dots };
}

export function offsetsFigure([width, height], dots) {
  const marks = dots.flatMap(({ x, y, offset }) => [
    make("circle", { cx: x, cy: y, r: width / 80, opacity: offset ? 1 : 0.3 }),
    ...(offset ? [make("line", { x1: x, y1: y, x2: x + offset[0], y2: y + offset[1] })] : []),
  ]);
  const label = "The screen, with a line from each dot to where the gaze fell";
  return make("svg", { id: "offsets", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, make("rect", { width, height, rx: width / 60 }), ...marks);
}
