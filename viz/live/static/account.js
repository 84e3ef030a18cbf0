// The network's card, with the choice of what it shows and a clicked account's history.

const VIEWS = [
  ["arm", "Treated", "The arm with the interventions"],
  ["baseline", "Baseline", "The same replicate, with no intervention"],
  ["difference", "Difference", "Accounts on another side than in the baseline"],
  ["data", "Observed", "The opinions in the data"],
];

function accountCard(link) {
  const { state } = link, title = h("h3.cut"), facts = h("p.quiet"), legend = h(".legend");
  const surface = new Surface("The account's opinion over time", () => {
    const { account, setup, constants } = state;
    if (!account) return;
    const observed = account.observed.slice(0, setup.labels.length);
    const values = [...observed, ...account.arms.flat(), constants.edges[0], constants.edges.at(-1)];
    const axes = new Axes(surface, [0, link.last], [Math.min(...values), Math.max(...values)], { left: 34 });
    axes.overTime(state, tickLabel);
    account.arms.forEach((x, i) => {
      const colour = armColour(i && setup.arms.indexOf(setup.arm));
      axes.line(x.length, (step) => [step, x[step] || null], colour, { width: i ? 2 : 4 });
    });
    axes.line(observed.length, (step) => [step, observed[step]], INK, { width: 1, dash: [3, 2] });
  });
  const close = iconButton("Close", "×", () => link.look({ row: null }));
  const element = h(".account", { hidden: "" },
    h("header", {}, title, close), facts, legend, surface.element);
  return {
    element,
    setup() {
      const { arms, arm } = state.setup;
      fill(legend, [
        h("span", {}, "Opinion x"),
        [...new Set([arms[0], arm])].map((name) =>
          legendKey("line", armColour(arms.indexOf(name)), h("span.cut", {}, armName(name)))),
        legendKey("dashes", INK, "Observed"),
      ]);
    },
    draw() {
      const { account, frame } = state;
      element.hidden = !account;
      if (!account) return;
      const x = account.arms.at(-1)[frame.step];
      const status = x === null ? "Absent at this step" : x ? `x = ${brief(x)}` : "Removed";
      setText(title, account.handle ? `${account.handle} (${account.id})` : `Account ${account.id}`);
      setText(facts, `${status} · weighted degree ${brief(account.degree)}`
        + (account.anchor ? " · an anchor, whom no rule moves" : ""));
      surface.draw();
    },
  };
}

function networkPanel(link, run) {
  const { state } = link, account = accountCard(link), note = h("p.note");
  const network = new Network((row) => link.look({ row }));
  const buttons = VIEWS.map(([view, label, title]) =>
    h("button", { title, onclick: () => link.look({ view }) }, label));
  const search = h("input.search", {
    placeholder: "Find an id", "aria-label": "Find an account by id or @handle",
    async onkeydown({ key }) {
      if (key !== "Enter" || !search.value.trim()) return;
      const { result } = await run({ do: "find", text: search.value.trim() });
      if (result) link.look({ row: result.row });
    },
  });
  network.stage.append(note, account.element);
  return {
    element: h("section.card.network", {},
      h("header", {}, h("h2", {}, "Network"), h(".segments", {}, buttons), search),
      network.stage, network.legend),
    setup() {
      if (!network.map) network.setMap(state.map);
      account.setup();
    },
    draw() {
      const { frame, setup, map, constants } = state, alone = setup.arms.length === 1;
      const view = alone && frame.view !== "data" ? "baseline" : frame.view;
      VIEWS.forEach(([name], i) => {
        buttons[i].setAttribute("aria-pressed", name === view);
        buttons[i].disabled = alone && (name === "arm" || name === "difference");
      });
      const past = frame.step >= constants.recorded;
      const source = view !== "data" ? "First replicate" : past ? "The data's last step" : "The data";
      const { negative, positive, unchanged, removed } = frame.counts;
      setText(note, negative + positive + unchanged + removed
        ? `${source}${map.dense ? ", as a density" : ""}. Click an account for its history.`
        : "The data has nobody at this step.");
      network.show(frame, state.account?.row);
      const onLeft = state.account && network.projection().x(state.account.row) < network.surface.width / 2;
      account.element.classList.toggle("sw-right", Boolean(onLeft)); // out of the account's way
      account.draw();
    },
  };
}
