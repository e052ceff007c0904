// Which part of the floor is in view, and the gestures that change it: drag, wheel, pinch and tap.

import { apply, bounds, distance } from "./geometry.js";

const TAP_SLOP_PX = 8;
const MARGIN_PX = 16;
const ZOOMS = [0.4, 60];

export class Camera {
  #element;
  #onMove;
  #fitted = new DOMMatrix();
  #moved = new DOMMatrix(); // the user's pan and zoom, on top of the fitted view
  #pointers = new Map();
  #travelPx = 0;

  constructor(element, { onMove, onTap }) {
    this.#element = element;
    this.#onMove = onMove;
    const at = (event) => [event.offsetX, event.offsetY];
    element.onpointerdown = (event) => {
      if (event.button !== 0) return;
      element.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, at(event));
      this.#travelPx = this.#pointers.size > 1 ? Infinity : 0;
    };
    element.onpointermove = (event) => this.#drag(event.pointerId, at(event));
    element.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    element.onpointerup = (event) => {
      const tapped = this.#pointers.delete(event.pointerId) && this.#travelPx < TAP_SLOP_PX;
      this.#travelPx = tapped ? 0 : Infinity;
    };
    // On "click", not "pointerup": a dialog that opens under the finger must not catch the same tap.
    element.onclick = (event) => this.#travelPx === 0 && onTap(apply(this.matrix.inverse(), at(event)));
    element.onwheel = (event) => {
      event.preventDefault();
      this.zoom(2 ** (-event.deltaY / (event.ctrlKey ? 100 : 400)), at(event));
    };
  }

  /** From metres to CSS pixels. */
  get matrix() {
    return this.#moved.multiply(this.#fitted);
  }

  get pixelsPerMetre() {
    const { a, b } = this.matrix;
    return Math.hypot(a, b);
  }

  /** Has the unmoved view show all of `points`, turned by `orientation` and clear of its head and foot. */
  frame(points, orientation, [headPx, footPx]) {
    const [width, height] = [this.#element.clientWidth, this.#element.clientHeight - headPx - footPx];
    const [[left, top], [right, bottom]] = bounds(points.map((point) => apply(orientation, point)));
    const scale = Math.min(
      (width - 2 * MARGIN_PX) / (right - left),
      (height - 2 * MARGIN_PX) / (bottom - top),
    );
    this.#fitted = new DOMMatrix()
      .translate(width / 2, headPx + height / 2)
      .scale(Math.max(scale, 1e-6))
      .translate(-(left + right) / 2, -(top + bottom) / 2)
      .multiply(orientation);
  }

  reset() {
    this.#moved = new DOMMatrix();
    this.#onMove();
  }

  zoom(factor, [x, y] = [this.#element.clientWidth / 2, this.#element.clientHeight / 2]) {
    const zoom = Math.min(Math.max(this.#moved.a * factor, ZOOMS[0]), ZOOMS[1]);
    this.#moved.preMultiplySelf(
      new DOMMatrix()
        .translate(x, y)
        .scale(zoom / this.#moved.a)
        .translate(-x, -y),
    );
    this.#onMove();
  }

  #drag(id, now) {
    const before = this.#pointers.get(id);
    if (!before) return;
    this.#travelPx = Math.max(this.#travelPx, distance(before, now));
    if (this.#travelPx < TAP_SLOP_PX) return;
    const other = [...this.#pointers].find(([key]) => key !== id)?.[1];
    this.#pointers.set(id, now);
    const shift = now.map((value, axis) => (value - before[axis]) / this.#pointers.size);
    this.#moved.preMultiplySelf(new DOMMatrix().translate(...shift));
    if (!other) return this.#onMove();
    const middle = now.map((value, axis) => (value + other[axis]) / 2);
    this.zoom(distance(now, other) / Math.max(distance(before, other), 1), middle);
  }
}
