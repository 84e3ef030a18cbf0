// The page's side of the conversation with Python: one request at a time, and what came back.

class Link {
  constructor(model, show) {
    this.model = model;
    this.show = show; // called with the reply, once the state holds it
    this.id = Math.random().toString(36);
    this.state = { view: "arm", row: null, playing: false, rate: 5 };
    this.target = null; // the step to go to
    this.actions = [];
    this.answered = 0;
    this.stale = true;
    this.receive = this.receive.bind(this);
    model.on("msg:custom", this.receive);
  }

  close() {
    this.state.playing = false;
    clearTimeout(this.timer);
    clearInterval(this.echoes);
    this.model.off("msg:custom", this.receive);
  }

  get last() {
    return this.state.setup.labels.length - 1;
  }

  seek(step) {
    this.target = clamp(step, 0, this.last);
    this.pump();
  }

  stepBy(steps) {
    this.play(false);
    this.seek((this.target ?? this.asked ?? this.state.frame.step) + steps);
  }

  play(playing) {
    if (playing && this.state.frame.step === this.last) this.target = 0;
    this.state.playing = playing;
    this.onplay?.();
    this.pump();
  }

  // Change what is looked at, and not the run.
  look(changes) {
    Object.assign(this.state, changes);
    this.stale = true;
    this.pump();
  }

  // Resolves to the reply, which has either a `result` or an `error`.
  act(action) {
    return new Promise((resolve) => {
      this.actions.push({ action, resolve });
      this.pump();
    });
  }

  pump() {
    const { state } = this;
    clearTimeout(this.timer);
    if (this.waiting) return;
    if (this.target !== null) return this.send(this.target);
    if (this.actions.length) return this.send(null, this.actions.shift());
    if (this.stale) return this.send(null);
    if (!state.playing) {
      if (state.frame && !state.potential) this.timer = setTimeout(() => this.look({}), 500);
      return;
    }
    if (state.frame.step === this.last) return this.play(false);
    const wait = this.steppedAt + 1000 / state.rate - performance.now();
    if (wait > 1) this.timer = setTimeout(() => this.pump(), wait);
    else this.send(state.frame.step + 1);
  }

  send(step, { action, resolve } = {}) {
    const { version, view, row, account, bands, potential } = this.state;
    Object.assign(this, { waiting: true, stale: false, asked: step, target: null, resolve });
    if (step !== null) this.steppedAt = performance.now();
    this.onwait?.(true);
    this.model.send({
      from: this.id, step, action, version, view, account: row, hasPotential: Boolean(potential),
      known: bands?.magnetization[0].length ?? 0,
      accountKnown: account?.row === row ? account.arms[0].length : 0,
    });
    // Python answers in order, so an echo that comes back first shows that the reply was lost.
    this.echoes = setInterval(() => this.model.send({ from: this.id, echo: this.answered }), 2000);
  }

  receive(content, views) {
    if (content.changed) return this.look({});
    if (content.to !== this.id || content.echo < this.answered) return;
    clearInterval(this.echoes);
    this.answered++;
    if ("echo" in content) {
      this.stale = true;
      const error = { text: "The connection dropped. Check whether that took effect." };
      return this.settle(this.resolve ? { error } : {});
    }
    const [text, ...parts] = views.map(bytesOf);
    const buffers = Object.fromEntries(content.names.map((name, i) => [name, parts[i]]));
    this.settle(JSON.parse(new TextDecoder().decode(text)), buffers);
  }

  async settle(reply, buffers) {
    await this.drawn; // the frame before, so that every step is seen
    const { resolve, asked } = this;
    if (reply.frame) this.keep(reply, buffers);
    if (reply.error && !resolve) this.play(false);
    else if (asked > this.state.frame?.step) this.target ??= Math.min(asked, this.last);
    Object.assign(this, { waiting: false, asked: null });
    this.onwait?.(false);
    this.pump(); // first, so that Python works on the next frame while this one is drawn
    await (this.drawn = new Promise(requestAnimationFrame));
    this.show(reply, !resolve && reply.error);
    resolve?.(reply);
  }

  keep(reply, buffers) {
    const { state } = this;
    if (reply.map) {
      state.map = { ...reply.map, positions: buffers.positions };
      state.constants = reply.constants;
    }
    state.potential ??= reply.potential;
    const joined = (old, added) => added.map((rows, arm) => old[arm].concat(rows));
    for (const name of reply.setup ? [] : Object.keys(reply.bands))
      reply.bands[name] = joined(state.bands[name], reply.bands[name]);
    if (reply.account?.first) reply.account.arms = joined(state.account.arms, reply.account.arms);
    const { version, bands, account, setup = state.setup } = reply;
    Object.assign(state, { version, bands, account, setup, frame: { ...reply.frame, ...buffers } });
  }
}
