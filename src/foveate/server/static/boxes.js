// Boxes on a picture, in its pixels: drawn, moved and resized with the pointer or the keyboard.
import { clip, make } from "./common.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// In CSS pixels. A shorter drag is a click.
const STEP = 8, DRAG = 5;

export class Boxes {
  list = [];
  #elements = new Map();

  /** `onPoint(x, y)` gets clicks, and `onNudge(dx, dy)` the arrow keys, on the picture itself. */
  constructor(stage, { label, onChange, onPoint, onNudge }) {
    Object.assign(this, { stage, label, onChange });
    stage.onpointerdown = (event) => event.button === 0 && this.#drag(event, onPoint);
    stage.onkeydown = (event) => {
      const box = this.#boxOf(event.target), arrow = ARROWS[event.key];
      const [dx, dy] = arrow?.map((sign) => sign * (event.altKey ? 1 : Math.ceil(STEP * this.#unit))) ?? [];
      if (box && ["Delete", "Backspace"].includes(event.key)) this.remove(box);
      else if (box && arrow) {
        this.#shift(box, { ...box }, dx, dy, event.shiftKey);
        onChange();
      } else if (arrow && onNudge) onNudge(dx * 2, dy * 2);
      else return;
      event.preventDefault();
    };
  }

  reset(width, height, boxes = []) {
    Object.assign(this, { width, height, list: [] });
    this.#elements.forEach((element) => element.remove());
    this.#elements.clear();
    boxes.forEach((box) => this.#insert(box));
  }

  /** For the keyboard: below the last box, if there is room. */
  add() {
    const last = this.list.at(-1), third = { x: this.width / 3, y: this.height / 8, width: this.width / 3, height: Math.min(this.width, this.height) / 5 };
    const { x, y, width, height } = last ? { ...last, y: last.y + last.height + STEP * this.#unit } : third;
    const box = { width: Math.ceil(width), height: Math.ceil(height) };
    this.#insert(box).focus();
    this.#shift(box, { x, y }, 0, 0, false);
    this.onChange();
  }

  remove(box) {
    this.list.splice(this.list.indexOf(box), 1);
    this.#elements.get(box).remove();
    this.#elements.delete(box);
    this.stage.focus({ preventScroll: true });
    this.draw();
    this.onChange();
  }

  draw() {
    this.list.forEach((box, index) => {
      const element = this.#elements.get(box), share = (value, whole) => `${(100 * value) / whole}%`;
      const [left, width] = [box.x, box.width].map((value) => share(value, this.width));
      const [top, height] = [box.y, box.height].map((value) => share(value, this.height));
      Object.assign(element.style, { left, top, width, height });
      element.firstChild.textContent = this.label(box, index);
      element.ariaLabel = `Box ${this.label(box, index)}, at ${box.x}, ${box.y}, ${box.width} by ${box.height} pixels`;
    });
  }

  get #unit() {
    return this.width / this.stage.clientWidth;
  }

  #boxOf(target) {
    return this.list.find((box) => this.#elements.get(box).contains(target));
  }

  #insert(box) {
    const element = make("div", { class: "box", tabindex: 0, role: "group" }, make("span"), make("i"));
    this.list.push(box);
    this.#elements.set(box, this.stage.appendChild(element));
    return element;
  }

  #shift(box, from, dx, dy, resizing) {
    if (resizing) {
      box.width = Math.round(clip(from.width + dx, 2, this.width - box.x));
      box.height = Math.round(clip(from.height + dy, 2, this.height - box.y));
    } else {
      box.x = Math.round(clip(from.x + dx, 0, this.width - box.width));
      box.y = Math.round(clip(from.y + dy, 0, this.height - box.height));
    }
    this.draw();
  }

  #drag(down, onPoint) {
    const { stage } = this, point = (event) => {
      const frame = stage.getBoundingClientRect(), unit = this.width / frame.width;
      return [clip((event.clientX - frame.x) * unit, 0, this.width), clip((event.clientY - frame.y) * unit, 0, this.height)].map(Math.round);
    };
    const [x, y] = point(down), held = this.#boxOf(down.target), from = { ...held };
    let drawn, moved = false;
    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (event) => {
      const [toX, toY] = point(event);
      moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG;
      if (!moved) return;
      if (held) return this.#shift(held, from, toX - x, toY - y, down.target.matches("i"));
      if (!drawn) this.#insert((drawn = {}));
      Object.assign(drawn, { x: Math.min(x, toX), y: Math.min(y, toY), width: Math.abs(toX - x) || 1, height: Math.abs(toY - y) || 1 });
      this.draw();
    };
    stage.onlostpointercapture = () => {
      stage.onpointermove = null;
      this.#elements.get(held ?? drawn)?.focus({ preventScroll: true });
      if (moved) this.onChange();
      else if (!held) onPoint?.(x, y);
    };
  }
}
