// Helpers for the files here, which are joined into one module.
// Text reaches the page only as text nodes, so that users' names and ids stay text.

const NEGATIVE = [213, 94, 0], POSITIVE = [0, 114, 178], NEUTRAL = [190, 195, 202];
const INK = "#1a1a1a", QUIET = "#5f6670", GRID = "#eceef1", GOLD = "#f0c419", START = "#b58900";
const ARM_COLOURS = ["#7c8591", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255"];
const FONT = '11px -apple-system, "Segoe UI", Roboto, Arial, sans-serif';

const rgb = (colour) => `rgb(${colour.join()})`;
const armColour = (index) => ARM_COLOURS[index && 1 + ((index - 1) % (ARM_COLOURS.length - 1))];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const minus = (text) => text.replace(/^-/, "−");
const brief = (value, digits = 3) => {
  const rounded = +value.toPrecision(digits);
  return minus(Math.abs(rounded) < 1e6 ? String(rounded) : rounded.toExponential().replace("+", ""));
};
const tickLabel = (value) => brief(value, 6);
const bytesOf = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
const words = (key) => key[0].toUpperCase() + key.slice(1).replaceAll("_", " ");
const armName = (arm) => (arm === "baseline" || arm === "treated" ? words(arm) : arm);

// h("button.primary", {onclick}, "Add")
function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.map((name) => `sw-${name}`));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

function fill(element, children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function icon(path) {
  const [svg, shape] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  shape.setAttribute("d", path);
  svg.append(shape);
  return svg;
}

const iconButton = (label, content, onclick) =>
  h("button.icon", { title: label, "aria-label": label, onclick }, content);

const legendKey = (shape, colour, ...label) =>
  h("span.key", {}, h(`i.${shape}`, { style: `color:${colour}` }), ...label);

// A canvas that fills its box at the screen's resolution, and repaints when the box changes.
class Surface {
  constructor(label, paint) {
    this.canvas = h("canvas", { role: "img", "aria-label": label });
    this.element = h(".surface", {}, this.canvas);
    this.context = this.canvas.getContext("2d", { alpha: false, willReadFrequently: true });
    this.width = this.height = 0;
    this.paint = paint;
    const redraw = () => {
      this.kept = null;
      this.draw();
    };
    new ResizeObserver(([{ contentRect }]) => {
      [this.width, this.height] = [contentRect.width, contentRect.height];
      this.ratio = Math.min(devicePixelRatio, 2);
      this.canvas.width = Math.round(this.width * this.ratio);
      this.canvas.height = Math.round(this.height * this.ratio);
      this.context.font = FONT;
      redraw();
    }).observe(this.element);
    document.fonts.load(FONT).then(redraw);
  }

  // Text is slow to draw, so axes are painted only when `key` changes, and are else copied back.
  backdrop(key, paint) {
    const { context, canvas } = this;
    if (String(key) === this.kept?.key) return context.putImageData(this.kept.pixels, 0, 0);
    paint();
    this.kept = { key: String(key), pixels: context.getImageData(0, 0, canvas.width, canvas.height) };
  }

  draw() {
    if (this.width < 1 || this.height < 1) return;
    const context = this.context;
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.fillStyle = "#fff";
    context.fillRect(0, 0, this.width + 1, this.height + 1);
    this.paint(this);
  }
}
