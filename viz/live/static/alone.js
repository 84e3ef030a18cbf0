// The network by itself, for a Mesa model that something else steps.

export default {
  render({ model, el }) {
    const network = new Network();
    const read = (name) => {
      const [message, views] = model.get(name);
      const buffers = Object.entries(views).map(([key, view]) => [key, bytesOf(view)]);
      return { ...message, ...Object.fromEntries(buffers) };
    };
    const show = () => model.get("frame").length && network.show(read("frame"));
    const card = h("section.card.network", {}, network.stage, network.legend);
    el.append(h(".app", { style: "height:380px;min-height:0;background:none" }, card));
    network.setMap(read("map"));
    model.on("change:frame", show);
    show();
    return () => model.off("change:frame", show);
  },
};
