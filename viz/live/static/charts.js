// The effect as a sentence, the three charts over time, and the histogram.

const percent = (share) => `${tickLabel(100 * share)}%`;

function chartCard(title, unit, paint) {
  const legend = h(".legend"), surface = new Surface(title, paint);
  const heading = h("h2", {}, title, " ", h("span.unit", {}, unit));
  const element = h("section.card.chart", {}, h("header", {}, heading, legend), surface.element);
  return { element, legend, surface };
}

const armKeys = ({ arms }, from = 0) => arms.map((arm, i) =>
  i >= from && legendKey("line", armColour(i), h("span.cut", { title: arm }, armName(arm))));

function timeChart(link, name, title, unit, format) {
  const { state } = link, first = name === "effect" ? 1 : 0; // the baseline has no effect
  const observed = () => state.constants.recorded > 1
    ? state.constants.observed[name]?.slice(0, link.last + 1) ?? [] : [];
  const card = chartCard(title, unit, (surface) => {
    if (!state.frame) return;
    const arms = state.bands[name], record = observed(), { step } = state.frame;
    const values = [...record, ...arms.flat(2), name === "magnetization" ? null : 0];
    const flat = name === "effect" && values.every((value) => !value);
    const axes = new Axes(surface, [0, link.last], flat ? [-0.01, 0.01] : roundRange(values, 0.002));
    axes.overTime(state, format);
    arms.forEach((rows, i) => axes.band(rows, armColour(first + i)));
    axes.line(record.length, (i) => [i, record[i]], INK, { width: 1.1, dash: [4, 2] });
    arms.forEach((rows, i) => {
      axes.line(rows.length, (at) => [at, rows[at][0]], armColour(first + i));
      axes.dot(step, rows[step][0], armColour(first + i));
    });
  });
  const setup = () => fill(card.legend, [
    // With many arms, the first chart's legend serves all three.
    (name === "magnetization" || state.setup.arms.length <= 2) && armKeys(state.setup, first),
    observed().length > 0 && legendKey("dashes", INK, "Observed"),
    ...(first > 0 && state.setup.arms.length > 1 ? [
      legendKey("block", `${armColour(1)}44`, "95% of replicates"),
      legendKey("start", START, "A start"),
    ] : []),
  ]);
  return { ...card, setup };
}

function chartsPanel(link) {
  const sentence = h("p.sentence");
  const charts = [
    timeChart(link, "magnetization", "Magnetization", "mean spin", tickLabel),
    timeChart(link, "effect", "Effect", "on the mean spin", tickLabel),
    timeChart(link, "flip_rate", "Flip rate", "% a step", percent),
  ];
  return {
    element: h(".column.charts", {}, sentence, charts.map((chart) => chart.element)),
    setup: () => charts.forEach((chart) => chart.setup()),
    draw() {
      setText(sentence, link.state.frame.sentence);
      for (const chart of charts) chart.surface.draw();
    },
  };
}

function histogramPanel({ state }) {
  const WELL = "#8e44ad";
  let tallest = 0, described;
  const card = chartCard("Opinion x", "% of accounts", (surface) => {
    if (!state.frame) return;
    const { potential, constants: { edges } } = state, [baseline, arm] = state.frame.histograms;
    const range = [edges[0], edges.at(-1)], sides = { left: 40, right: 34 };
    tallest = Math.max(tallest, ...baseline, ...arm); // it only grows, so the axis stays put
    const axes = new Axes(surface, range, roundRange([0, tallest], 0.01), sides);
    const depths = potential?.x?.map((x, i) => (Math.abs(x) <= range[1] ? potential.potential[i] : null));
    const well = depths && new Axes(surface, range, roundRange([0, ...depths], 1), sides);
    surface.backdrop([axes.yRange, Boolean(well)], () => {
      axes.yAxis(percent);
      axes.xAxis(roundTicks(...range, 9).ticks.map((tick) => [tick, tickLabel(tick)]));
      well?.yAxis(tickLabel, { right: true });
    });
    arm.forEach((share, i) => {
      const [left, right, top] = [axes.x(edges[i]), axes.x(edges[i + 1]), axes.y(share)];
      const colour = `rgba(${i < arm.length / 2 ? NEGATIVE : POSITIVE},0.7)`;
      axes.box(left + 0.5, top, right - left - 1, axes.bottom - top, colour);
    });
    const outline = (i) => [edges[(i + 1) >> 1], baseline[i >> 1]];
    if (state.setup.arms.length > 1) axes.line(2 * baseline.length, outline, QUIET, { width: 1 });
    well?.line(depths.length, (i) => [potential.x[i], depths[i]], WELL);
  });
  card.element.classList.add("sw-histogram");
  function label() {
    const { potential, setup: { arm, arms } } = state;
    described = potential;
    fill(card.legend, [
      legendKey("bars", INK, h("span.cut", { title: arm }, armName(arm))),
      arms.length > 1 && legendKey("line", QUIET, "Baseline"),
      potential?.x
        ? legendKey("line", WELL, "Potential V(x), right")
        : h("span.hint", { title: potential }, potential ? "No potential" : "Fitting V(x)…"),
    ]);
  }
  return {
    element: card.element,
    setup() {
      tallest = 0;
      label();
    },
    draw() {
      if (described !== state.potential) label();
      card.surface.draw();
    },
  };
}
