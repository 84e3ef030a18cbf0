// The network: points and ties, or a density, with hubs, bots and removed accounts on top.

const MARGIN = 14, CELL = 3; // CSS pixels
const MOST_POINTS = 12000, MOST_CROSSES = 300;
const ARROWS = { ArrowLeft: [-40, 0], ArrowRight: [40, 0], ArrowUp: [0, -40], ArrowDown: [0, 40] };

class Network {
  // `pick` is called with the row of a clicked account, or null.
  constructor(pick) {
    this.surface = new Surface("The network, coloured by opinion", () => this.frame && this.paint());
    this.legend = h(".legend");
    this.camera = { zoom: 1, x: 0.5, y: 0.5 };
    this.stage = h(".stage", {}, this.surface.element, h(".zoom", {},
      iconButton("Zoom in", "+", () => this.zoom(1.6)),
      iconButton("Zoom out", "−", () => this.zoom(1 / 1.6))));
    this.listen(this.surface.canvas, pick);
  }

  listen(canvas, pick) {
    let travel = null;
    canvas.onpointerdown = (event) => {
      travel = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = ({ movementX, movementY }) => {
      if (travel === null) return;
      travel += Math.abs(movementX) + Math.abs(movementY);
      this.pan(-movementX, -movementY);
    };
    canvas.tabIndex = 0;
    canvas.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      this.pan(...ARROWS[event.key]);
    };
    canvas.onpointerup = ({ offsetX, offsetY }) => {
      if (travel < 5) pick?.(this.nearest(offsetX, offsetY));
      travel = null;
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey) return; // a pinch has it too. A plain wheel scrolls the page.
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100));
    };
  }

  pan(right, down) {
    this.camera.x += right / this.scale[0];
    this.camera.y += down / this.scale[1];
    this.zoom(1);
  }

  zoom(factor) {
    const { camera } = this;
    camera.zoom = clamp(camera.zoom * factor, 1, 40);
    const edge = 0.5 / camera.zoom;
    [camera.x, camera.y] = [clamp(camera.x, edge, 1 - edge), clamp(camera.y, edge, 1 - edge)];
    this.surface.draw();
  }

  setMap(map) {
    const { shades, removed, unchanged } = map.codes;
    this.map = map;
    this.positions = Float32Array.from(new Uint16Array(map.positions), (value) => value / 65535);
    this.colours = []; // by code + 128
    this.colours[128 + removed] = [60, 60, 60];
    this.colours[128 + unchanged] = NEUTRAL;
    for (let shade = 1; shade <= shades; shade++)
      for (const [sign, colour] of [[-1, NEGATIVE], [1, POSITIVE]])
        this.colours[128 + sign * shade] = colour.map((value) =>
          Math.round(value + (235 - value) * 0.75 * (1 - shade / shades)));
  }

  show(frame, selected = null) {
    Object.assign(this, { frame, selected, codes: new Int8Array(frame.codes) });
    this.surface.draw();
    this.describe(frame);
  }

  describe({ counts, view }) {
    const changed = view === "difference";
    const side = (name) => (changed ? `Turned ${name}` : words(name))
      + (this.map.stances[name] ? ` (${this.map.stances[name]})` : "");
    if (this.described !== changed) {
      this.described = changed;
      this.tallies = {};
      const tally = (kind) => (this.tallies[kind] = h("b"));
      fill(this.legend, [
        legendKey("dot", rgb(NEGATIVE), h("span.cut", {}, side("negative")), tally("negative")),
        legendKey("dot", rgb(POSITIVE), h("span.cut", {}, side("positive")), tally("positive")),
        changed && legendKey("dot", rgb(NEUTRAL), "Same", tally("unchanged")),
        legendKey("diamond", GOLD, "Bots", tally("bots")),
        legendKey("cross", INK, "Removed", tally("removed")),
        !changed && legendKey("ring", INK, "Hubs, by degree"),
      ]);
    }
    for (const [kind, tally] of Object.entries(this.tallies)) setText(tally, whole(counts[kind]));
  }

  get scale() {
    const { width, height } = this.surface;
    return [width, height].map((length) => (length - 2 * MARGIN) * this.camera.zoom);
  }

  // Functions from a position, and from a row, to CSS pixels.
  projection() {
    const { positions, camera, surface } = this, [across, down] = this.scale;
    const px = (x) => surface.width / 2 + (x - camera.x) * across;
    const py = (y) => surface.height / 2 + (y - camera.y) * down;
    return { px, py, x: (row) => px(positions[2 * row]), y: (row) => py(positions[2 * row + 1]) };
  }

  get radius() {
    const { width, height } = this.surface;
    return clamp(0.21 * this.camera.zoom * Math.sqrt((width * height) / this.map.crowd), 1.1, 4.5);
  }

  hubRadius(rank) {
    return clamp(14 * Math.sqrt(this.frame.degrees[rank] / this.map.topDegree), this.radius + 1, 22);
  }

  nearest(atX, atY) {
    const { x, y } = this.projection(), { hubs } = this.frame;
    const distance = (row) => Math.hypot(x(row) - atX, y(row) - atY);
    const hub = hubs.findLast((row, rank) => distance(row) <= this.hubRadius(rank));
    let best = null, least = 12;
    this.codes.forEach((code, row) => {
      if (code && distance(row) < least) [best, least] = [row, distance(row)];
    });
    return hub ?? best;
  }

  paint() {
    const projection = this.projection();
    if (this.map.crowd / this.camera.zoom ** 2 > MOST_POINTS) this.paintDensity(projection);
    else this.paintPoints(projection);
    this.paintMarks(projection);
  }

  paintPoints({ x, y }) {
    const { codes, colours } = this, { context, canvas, ratio } = this.surface;
    if (this.raster?.width !== canvas.width || this.raster.height !== canvas.height)
      this.raster = new Raster(canvas.width, canvas.height);
    const { raster } = this, ties = new Uint32Array(this.frame.ties), radius = this.radius * ratio;
    const strength = clamp((7 * ratio * this.camera.zoom) / Math.sqrt(ties.length), 0.04, 0.5);
    raster.clear();
    for (let i = 0; i < ties.length; i += 2) {
      const a = ties[i], b = ties[i + 1];
      raster.line(x(a) * ratio, y(a) * ratio, x(b) * ratio, y(b) * ratio, strength);
    }
    const changed = this.frame.view === "difference", { unchanged } = this.map.codes;
    for (let row = 0; row < codes.length; row++)
      if (codes[row] && (!changed || codes[row] === unchanged))
        raster.disc(x(row) * ratio, y(row) * ratio, radius, colours[128 + codes[row]], 0.85);
    for (let row = 0; changed && row < codes.length; row++)
      if (codes[row] && codes[row] !== unchanged)
        raster.disc(x(row) * ratio, y(row) * ratio, radius + ratio, colours[128 + codes[row]], 1);
    context.putImageData(raster.image, 0, 0);
  }

  paintDensity({ x, y }) {
    const { codes, colours } = this, { context, width, height } = this.surface;
    const columns = Math.ceil(width / CELL), rows = Math.ceil(height / CELL);
    if (this.density?.raster.width !== columns || this.density.raster.height !== rows)
      this.density = new Density(columns, rows);
    const { density } = this, { unchanged } = this.map.codes, { counts } = this.frame;
    for (let row = 0; row < codes.length; row++)
      if (codes[row] && codes[row] !== unchanged)
        density.add(x(row) / CELL, y(row) / CELL, colours[128 + codes[row]]);
    const crowd = counts.unchanged ? counts.negative + counts.positive : this.map.crowd;
    const usual = Math.max(0.1, crowd / (columns * rows * this.camera.zoom ** 2));
    context.drawImage(density.develop(usual), 0, 0, columns * CELL, rows * CELL);
  }

  paintMarks({ x, y, px, py }) {
    const { context } = this.surface, { codes, frame } = this, { removed } = this.map.codes;
    const shape = (trace, fillStyle, strokeStyle, lineWidth = 1) => {
      Object.assign(context, { fillStyle, strokeStyle, lineWidth }).beginPath();
      trace();
      if (fillStyle) context.fill();
      context.stroke();
    };
    const circle = (row, radius) => () => context.arc(x(row), y(row), radius, 0, 7);
    const cross = (cx, cy, size) => () => {
      for (const sign of [-1, 1]) {
        context.moveTo(cx - size, cy - sign * size);
        context.lineTo(cx + size, cy + sign * size);
      }
    };
    const diamond = (cx, cy, size) => () => {
      for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0], [0, -1]])
        context.lineTo(cx + dx * size, cy + dy * size);
      context.closePath();
    };
    const bots = new Float32Array(frame.bots);
    for (let i = 0; i < bots.length; i += 4) {
      const [cx, cy, spin, alive] = [px(bots[i]), py(bots[i + 1]), bots[i + 2], bots[i + 3]];
      if (alive) shape(diamond(cx, cy, this.radius + 1.8), GOLD, spin > 0 ? "#003a5c" : "#6b2f00", 0.8);
      else shape(cross(cx, cy, 2.2), null, "#9a7b00", 1.2);
    }
    frame.hubs.forEach((row, rank) => {
      if (codes[row] !== removed)
        shape(circle(row, this.hubRadius(rank)), rgb(this.colours[128 + codes[row]]), "#222", 0.9);
    });
    if (frame.counts.removed <= MOST_CROSSES)
      for (let row = codes.indexOf(removed); row >= 0; row = codes.indexOf(removed, row + 1))
        shape(cross(x(row), y(row), 2.5), null, INK, 1.2);
    frame.hubs.forEach((row, rank) => {
      if (codes[row] !== removed) return;
      shape(circle(row, this.hubRadius(rank)), "#fff", INK);
      shape(cross(x(row), y(row), 0.5 * this.hubRadius(rank)), null, INK, 1.5);
    });
    if (this.selected === null) return;
    shape(circle(this.selected, 13), null, "#fff", 4);
    shape(circle(this.selected, 13), null, INK, 2);
  }
}
