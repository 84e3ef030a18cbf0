// Puts the panels together, and hands each reply to them.

function render({ model, el }) {
  const notices = h("p.notices"), toast = h(".toast", { role: "alert", hidden: "" });
  const overlay = h(".overlay", {}, toast);
  const root = h(".app", { style: `height:${model.get("height")}` },
    h("p.waiting", {}, "Laying out the network…"), overlay);
  const link = new Link(model, show);
  let panels, slow;

  function complain({ text }) {
    fill(toast, [h("span", {}, text), iconButton("Dismiss", "×", () => (toast.hidden = true))]);
    toast.hidden = false;
  }

  // An action that has no field of its own to show a refusal beside.
  async function run(action) {
    const reply = await link.act(action);
    if (reply.error) complain(reply.error);
    else toast.hidden = true;
    return reply;
  }

  function build() {
    const makers = {
      header: headerPanel, sidebar: sidebarPanel, histogram: histogramPanel, charts: chartsPanel,
      timeline: timelinePanel, network: networkPanel,
    };
    const made = Object.fromEntries(model.get("panels").map((name) => [name, makers[name](link, run)]));
    const of = (...names) => names.filter((name) => made[name]).map((name) => made[name].element);
    const middle = of("network", "histogram");
    const main = [...of("sidebar"), middle.length > 0 && h(".column", {}, middle), ...of("charts")];
    const full = made.sidebar && made.charts && middle.length > 0;
    fill(root, [of("header"), notices, h(full ? ".main.full" : ".main", {}, main), of("timeline"), overlay]);
    return Object.values(made);
  }

  function show(reply, error) {
    if (error) complain(error);
    if (!reply.frame) return;
    panels ??= build();
    if (reply.setup) {
      setText(notices, reply.setup.notices.join(" "));
      for (const panel of panels) panel.setup();
    }
    for (const panel of panels) panel.draw();
    root.dataset.step = reply.frame.step;
  }

  link.onwait = (waiting) => {
    clearTimeout(slow);
    if (waiting) slow = setTimeout(() => overlay.classList.add("sw-busy"), 300);
    else overlay.classList.remove("sw-busy");
  };
  // A notebook would take these keys as its own shortcuts.
  root.dataset.lmSuppressShortcuts = true;
  el.append(root);
  link.pump();
  return () => link.close();
}

export default { render };
