// The form that adds an intervention. Its fields come from the intervention's schema.

const SECTIONS = { who: "Whom it targets", when: "Timing, trigger and name" };
const SIDES = { "-1": "−1, negative", 1: "+1, positive" };

// An input with its label and a place for a message.
function labelled(label, input, help = "") {
  const error = h("span.error", { role: "alert" });
  const element = h("label.field", { title: help }, h("span", {}, label), input, error);
  const complain = (text = "") => {
    setText(error, text);
    input.setAttribute("aria-invalid", Boolean(text));
  };
  input.addEventListener("input", () => complain());
  return { element, input, complain };
}

function formField({ key, help, type, choices, initial, required, default: unset }) {
  const options = type === "flag" ? ["false", "true"] : choices;
  const shown = (text) => (options.length === 2 && SIDES[text]) || text || "default";
  const input = options.length
    ? h("select", { name: key },
      !required && h("option", { value: "" }, shown(unset)),
      options.filter((text) => text !== unset).map((text) =>
        h("option", { value: text, selected: text === initial }, shown(text))))
    : h("input", {
      name: key, value: initial, autocomplete: "off", spellcheck: "false",
      placeholder: key === "start" ? "now" : type === "table" ? "beta = 2" : unset,
    });
  const label = key === "x" ? "Opinion x" : words(key.replace(/^(targets|rule)\./, "").replace(".", " "));
  const field = labelled(label, input, help);
  field.element.classList.toggle("sw-wide", type === "table");
  return { ...field, key, help };
}

function interventionForm(link) {
  const { forms } = link.state.constants;
  const kind = h("select", { name: "kind", "aria-label": "Kind of intervention", onchange: build },
    Object.keys(forms).map((name) => h("option", { value: name }, words(name))));
  const about = h("p.quiet"), help = h("p.quiet"), body = h(".body");
  const error = h("p.error", { role: "alert" });
  const submit = h("button.primary", { type: "submit" });
  let fields = [], sending = false;

  function build() {
    const { summary, fields: schema } = forms[kind.value];
    fields = schema.map(formField);
    for (const field of fields) field.input.onfocus = () => setText(help, field.help);
    const of = (section) => h(".fields", {},
      fields.filter((_, i) => schema[i].section === section).map((field) => field.element));
    setText(about, summary ?? "");
    for (const line of [help, error]) setText(line, "");
    fill(body, [of("what"), Object.entries(SECTIONS).map(([section, title]) =>
      h("details", {}, h("summary", {}, title), of(section)))]);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (sending) return; // and not a disabled button, which would lose the keyboard's focus
    sending = true;
    const texts = Object.fromEntries(fields.map(({ key, input }) => [key, input.value]));
    const { error: refusal } = await link.act({ do: "add", kind: kind.value, texts });
    const blamed = fields.find(({ key }) => key === refusal?.field);
    sending = false;
    for (const field of fields) field.complain(field === blamed ? refusal.text : "");
    setText(error, refusal && !blamed ? refusal.text : "");
    blamed?.element.closest("details")?.setAttribute("open", "");
    blamed?.input.focus();
  }

  function draw() {
    const start = fields.find(({ key }) => key === "start")?.input.value.trim();
    setText(submit, start ? `Add with start = ${start}` : `Add at step ${link.state.frame.step}`);
  }

  build();
  return {
    element: h("form", { onsubmit, oninput: draw, onchange: draw, novalidate: "" },
      h("h2", {}, "Add an intervention"), kind, about, body, h(".submit", {}, error, submit, help)),
    draw,
  };
}
