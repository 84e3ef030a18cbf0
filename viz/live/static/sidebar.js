// Three tabs: the interventions, the rule with its sliders, and the run's settings.

const SYMBOLS = { beta: "β", lambda: "λ", lambda_k: "λₖ", gamma: "γ", beta_plus: "β₊", beta_minus: "β₋" };
const SETTINGS = {
  steps: ["Steps", "Steps past the data's end are a projection."],
  replicates: ["Replicates", "How many runs make up the bands, 64 at most."],
  seed: ["Seed", "Fixes every draw."],
  causal_share: ["Causal share", "The share of influence that is causal, from 0 to 1."],
};

function interveneTab(link, run) {
  const { state } = link, list = h("ul.list"), form = interventionForm(link);
  const arm = h("select", { "aria-label": "Arm", onchange: () => run({ do: "watch", name: arm.value }) });
  let statuses = [];
  const status = ({ start, end, triggered }, reach) => {
    const when = `${triggered ? "Watches from" : "From"} step ${start}${end ? `, ends at ${end}` : ""}`;
    if (!reach) return when;
    const [humans, bots] = reach;
    const reached = [bots && counted(bots, "bot"), humans && counted(humans, "human")];
    return `${when} · ${reached.filter(Boolean).join(", ") || "nobody reached yet"}`;
  };
  return {
    element: h("div", {}, arm, list, form.element),
    setup() {
      const { interventions, arms } = state.setup;
      arm.hidden = arms.length < 3;
      fill(arm, arms.slice(1).map((name) =>
        h("option", { value: name, selected: name === state.setup.arm }, `Arm: ${name}`)));
      statuses = interventions.map(() => h("span.quiet"));
      fill(list, interventions.map(({ name, kind, keys, removable }, i) => h("li", {},
        h("div", {}, h("b", {}, name), " ", h("span", {}, name.startsWith(kind) ? keys : `${kind}, ${keys}`),
          statuses[i]),
        removable && iconButton(`Remove ${name}`, "×", () => run({ do: "remove", name })))));
    },
    draw() {
      const reach = [...state.frame.reach]; // of those that have begun
      state.setup.interventions.forEach((each, i) =>
        setText(statuses[i], status(each, each.start <= state.frame.step && reach.shift())));
      form.draw();
    },
  };
}

function coefficient(link, { name, low, high }) {
  let held = false; // while the user has it, frames leave it alone
  let wanted = null; // the latest value. Those that come while one is simulated are passed over.
  async function send(text) {
    const busy = wanted !== null;
    wanted = text;
    if (busy) return;
    const { error } = await link.act({ do: "tune", name, text });
    const latest = wanted;
    wanted = null;
    if (latest !== text) return send(latest);
    held = Boolean(error);
    field.complain(error?.text);
    if (!held) draw(link.state.frame.sliders.find((each) => each.name === name));
  }
  const box = h("input", {
    name, "aria-label": name, autocomplete: "off",
    oninput: () => (held = true), onchange: () => send(box.value),
    onblur: () => (held = box.ariaInvalid === "true"),
  });
  const range = h("input", {
    type: "range", min: low, max: high, step: 0.01, "aria-label": `${name} slider`,
    onpointerdown: () => (held = true), onpointerup: () => (held = false),
    oninput: () => (box.value = range.value), onchange: () => send(range.value),
  });
  const field = labelled(SYMBOLS[name] ? `${SYMBOLS[name]}  ${name}` : name, box);
  const before = h("span.quiet");
  function draw({ value, fitted }) {
    setText(before, `${link.state.setup.fitted ? "fitted" : "baseline"} ${brief(fitted)}`);
    if (held || wanted !== null) return;
    if (box.value !== String(+value.toPrecision(4))) box.value = +value.toPrecision(4);
    range.value = value;
  }
  box.before(before);
  return { element: h(".coefficient", {}, field.element, range), draw };
}

function ruleTab(link, run) {
  const { state } = link, { rules } = state.constants;
  const picker = labelled("Rule, for every arm from step 0", h("select", {
    name: "rule",
    async onchange({ target }) {
      const { error } = await link.act({ do: "pick_rule", name: target.value });
      target.value = state.setup.rule;
      picker.complain(error?.text);
    },
  }));
  const summary = h("p"), about = h("p.quiet"), rows = h("div"), heading = h("h2");
  let sliders = [], built;
  return {
    element: h("div", {}, picker.element, summary, about, heading, rows),
    setup() {
      const { rule } = state.setup;
      fill(picker.input, [...new Set([...Object.keys(rules), rule])].map((name) =>
        h("option", { value: name, selected: name === rule }, name)));
      setText(summary, rules[rule] ?? "");
      setText(about, state.setup.about.rule);
    },
    draw() {
      const { frame } = state;
      const key = JSON.stringify([frame.rule, frame.sliders.map(({ name, low, high }) => [name, low, high])]);
      if (key !== built) {
        built = key;
        sliders = frame.sliders.map((slider) => coefficient(link, slider));
        setText(heading, `Coefficients of ${frame.rule}`);
        fill(rows, sliders.length ? [
          h("p.quiet", {}, "A move holds from this step on, and leaves the baseline as it is."),
          sliders.map(({ element }) => element),
          h("button", { onclick: () => run({ do: "untune" }) }, "Undo slider moves"),
        ] : [h("p.quiet", {}, "This rule has none to move.")]);
      }
      sliders.forEach((slider, i) => slider.draw(frame.sliders[i]));
    },
  };
}

function runTab(link, run) {
  const ties = h("p.quiet");
  const fields = Object.entries(SETTINGS).map(([name, [label, help]]) => {
    const field = labelled(label, h("input", {
      name, autocomplete: "off",
      async onchange({ target }) {
        field.complain((await link.act({ do: "set", name, text: target.value })).error?.text);
      },
    }), help);
    return { ...field, name };
  });
  return {
    element: h("div", {}, h(".fields", {}, fields.map(({ element }) => element)),
      h("p.quiet", {}, SETTINGS.steps[1]), ties,
      h("button", { onclick: () => run({ do: "restore" }) }, "Undo every change")),
    setup() {
      for (const { input, name, complain } of fields) {
        input.value = link.state.setup.settings[name];
        complain();
      }
      setText(ties, link.state.setup.about.ties);
    },
    draw() {},
  };
}

function sidebarPanel(link, run) {
  const tabs = Object.entries({ Intervene: interveneTab, Rule: ruleTab, Run: runTab })
    .map(([title, make]) => ({ ...make(link, run), button: h("button", { role: "tab" }, title) }));
  const open = (chosen) => tabs.forEach((tab) => {
    tab.element.hidden = tab !== chosen;
    tab.button.setAttribute("aria-selected", tab === chosen);
  });
  for (const tab of tabs) tab.button.onclick = () => open(tab);
  open(tabs[0]);
  return {
    element: h("aside.card.sidebar", {},
      h("nav", { role: "tablist" }, tabs.map(({ button }) => button)),
      h(".scroll", {}, tabs.map(({ element }) => element))),
    setup: () => tabs.forEach((tab) => tab.setup()),
    draw: () => tabs.forEach((tab) => tab.draw()),
  };
}
