// Axes and marks on a canvas.

function roundTicks(low, high, most) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const ticks = [];
  for (let i = Math.ceil(low / gap - 1e-9); i * gap <= high + gap * 1e-9; i++) ticks.push(i * gap);
  return { ticks, gap };
}

// Evenly spaced steps whose labels fit side by side.
function stepTicks(labels, width) {
  const room = 6.5 * Math.max(labels[0].length, labels.at(-1).length) + 14;
  const { gap } = roundTicks(0, labels.length, Math.max(1, width / room));
  return labels.map((label, step) => [step, label]).filter(([step]) => step % Math.ceil(gap) === 0);
}

// A range with round ends around some values. It moves only when a value passes one.
function roundRange(values, least) {
  let low = Infinity, high = -Infinity;
  for (const value of values)
    if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (low > high) [low, high] = [0, least];
  if (high - low < least) [low, high] = low === 0 ? [0, least] : [low - least / 2, high + least / 2];
  const { gap } = roundTicks(low, high, 5);
  return [Math.floor(low / gap) * gap, Math.ceil(high / gap) * gap];
}

class Axes {
  constructor(surface, xRange, yRange, { left = 46, right = 12 } = {}) {
    const { context, width, height } = surface;
    Object.assign(this, { surface, context, width, xRange, yRange, left });
    Object.assign(this, { right: width - right, top: 7, bottom: height - 19 });
  }

  x(value) {
    const [low, high] = this.xRange;
    return this.left + ((value - low) / (high - low)) * (this.right - this.left);
  }

  y(value) {
    const [low, high] = this.yRange;
    return this.bottom - ((value - low) / (high - low)) * (this.bottom - this.top);
  }

  text(text, x, y, align, colour = QUIET) {
    Object.assign(this.context, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
    this.context.fillText(text, x, y);
  }

  box(x, y, width, height, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, width, height);
  }

  yAxis(format, { right = false } = {}) {
    const { ticks } = roundTicks(...this.yRange, clamp((this.bottom - this.top) / 17, 2.5, 6));
    for (const tick of ticks) {
      const y = Math.round(this.y(tick));
      if (!right) this.box(this.left, y, this.right - this.left, 1, tick ? GRID : "#c4c9d0");
      this.text(format(tick), right ? this.right + 6 : this.left - 6, y, right ? "left" : "right");
    }
  }

  xAxis(ticks) {
    for (const [value, label] of ticks) {
      const x = Math.round(this.x(value)), half = this.context.measureText(label).width / 2;
      this.box(x, this.bottom, 1, 4, "#c4c9d0");
      if (x + half <= this.width) this.text(label, x, this.bottom + 12, "center");
    }
  }

  // `at(i)` gives point i as [x, y]. A y of null leaves a gap, and a lone point gets a dot.
  line(count, at, colour, { width = 1.75, dash = [] } = {}) {
    const { context } = this;
    let run = 0;
    context.beginPath();
    for (let i = 0; i < count; i++) {
      const [x, y] = at(i);
      run = y == null ? 0 : run + 1;
      if (run === 1) context.moveTo(this.x(x) - 0.01, this.y(y));
      if (run) context.lineTo(this.x(x), this.y(y));
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "bevel" });
    context.lineCap = dash.length ? "butt" : "round";
    context.setLineDash(dash);
    context.stroke();
    context.setLineDash([]);
  }

  // Rows of [mean, low, high], one a step.
  band(rows, colour) {
    const { context } = this, steps = [...rows.keys()].filter((step) => rows[step][1] != null);
    context.beginPath();
    for (const step of steps) context.lineTo(this.x(step), this.y(rows[step][1]));
    for (const step of steps.reverse()) context.lineTo(this.x(step), this.y(rows[step][2]));
    context.fillStyle = `${colour}33`;
    context.fill();
  }

  dot(x, y, colour) {
    if (y == null) return;
    this.context.beginPath();
    this.context.arc(this.x(x), this.y(y), 3, 0, 7);
    this.context.fillStyle = colour;
    this.context.fill();
  }

  // The axes of a chart over time, and the current step.
  overTime({ setup, frame, version }, format) {
    this.surface.backdrop([version, this.yRange], () => {
      this.yAxis(format);
      this.calendar(setup);
    });
    this.box(Math.round(this.x(frame.step)), this.top, 1, this.bottom - this.top, "#1a1a1a55");
  }

  // The dates, the projection, and each intervention's start.
  calendar(setup) {
    this.xAxis(stepTicks(setup.labels, this.right - this.left));
    if (setup.projected) {
      const from = this.x(setup.projected - 1);
      this.box(from, this.top, this.right - from, this.bottom - this.top, "#0000000a");
    }
    for (const { start } of setup.interventions)
      this.line(2, (i) => [start, this.yRange[i]], START, { width: 1, dash: [2, 3] });
  }
}
