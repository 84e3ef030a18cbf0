// Play, pause, step, reset and speed, and the timeline that scrubs.

const ICONS = {
  play: "M4 2l10 6-10 6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
  forward: "M3 3l7 5-7 5zM11 3h2v10h-2z",
  back: "M13 3L6 8l7 5zM3 3h2v10H3z",
  reset: "M8 2.5a5.5 5.5 0 1 1-5.4 6.5h1.9A3.7 3.7 0 1 0 8 4.3V7L3.5 3.4 8 0z",
};
const RATES = [1, 2, 5, 10, 20, Infinity];

function timelinePanel(link, run) {
  const { state } = link;
  const play = iconButton("Play", icon(ICONS.play), () => link.play(!state.playing));
  play.classList.add("sw-primary");
  link.onplay = () => {
    fill(play, [icon(state.playing ? ICONS.pause : ICONS.play)]);
    play.title = play.ariaLabel = state.playing ? "Pause" : "Play";
  };
  const speed = h("select", { "aria-label": "Speed", onchange: () => link.look({ rate: +speed.value }) },
    RATES.map((rate) => h("option", { value: rate, selected: rate === state.rate },
      rate === Infinity ? "Fastest" : `${counted(rate, "step")}/s`)));
  const date = h("strong.date"), count = h("span.count");
  const done = h(".done"), projected = h(".projected", { title: "A projection past the data's end" });
  const marks = h(".marks"), ticks = h(".ticks");
  const slider = h("input", {
    type: "range", min: 0, value: 0, "aria-label": "Timeline",
    oninput() {
      const step = +slider.value;
      link.seek(step);
      link.play(false);
    },
  });
  const track = h(".track", {}, marks, h(".rail", {}, done, projected), slider, ticks);
  const place = (step) => `${(100 * step) / link.last}%`;

  function label() {
    if (!state.setup) return;
    const { labels, interventions } = state.setup, width = ticks.clientWidth;
    fill(ticks, stepTicks(labels, width).filter(([step]) => !step || step / link.last < 1 - 30 / width)
      .map(([step, text]) => h("span", { style: `left:${place(step)}` }, text)));
    const starts = [...new Set(interventions.map(({ start }) => start))].sort((a, b) => a - b);
    fill(marks, starts.map((start, i) => {
      const names = interventions.filter((each) => each.start === start).map((each) => each.name);
      const room = place((starts[i + 1] ?? link.last) - start); // a name ends where the next starts
      return h("button", {
        style: `left:${place(start)};max-width:${room}`,
        title: `${names.join(", ")}: from step ${start} (${labels[start]})`,
        onclick: () => link.seek(start),
      }, names.join(", "));
    }));
  }
  new ResizeObserver(label).observe(ticks);

  return {
    element: h("footer.timeline", {},
      h(".transport", {},
        iconButton("Reset", icon(ICONS.reset), () => (link.play(false), run({ do: "reset" }))),
        iconButton("Step back", icon(ICONS.back), () => link.stepBy(-1)),
        play,
        iconButton("Step", icon(ICONS.forward), () => link.stepBy(1)),
        speed),
      h(".now", {}, date, count), track),
    setup() {
      slider.max = link.last;
      projected.style.left = place((state.setup.projected ?? link.last + 1) - 1);
      label();
    },
    draw() {
      const { setup, frame: { step }, bands } = state, text = setup.labels[step];
      const beyond = setup.projected && step >= setup.projected;
      setText(date, text === String(step) ? `Step ${step}` : text.replace("T", " "));
      setText(count, `${beyond ? "projected " : ""}step ${step} of ${link.last}`);
      done.style.width = place(bands.magnetization[0].length - 1);
      // While a jump is under way, the handle stays where it was put.
      if (state.playing || (link.target ?? link.asked) === null) slider.value = step;
    },
  };
}
