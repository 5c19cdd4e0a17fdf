// The trainer. A run depends on its settings alone, so a link to a step trains up to it again.
'use strict';

/* global element, make, TapeFrame, drawBoundary, drawCurves, drawMatrix, layerColour, briefly */
/* exported NetworkView */

class NetworkView {
  static DEFAULTS = {
    data: 'moons',
    layers: '16, 16',
    activation: 'tanh',
    optimizer: 'adam',
    rate: '0.03',
    seed: '0',
  };
  /** Slow enough to watch. */
  static STEPS_IN_A_SECOND = 150;
  /** Training pauses at each multiple of this. */
  static PAUSE_EVERY = 1000;

  /**
   * @param {Library} library
   * @param {() => void} onChange
   */
  constructor(library, onChange) {
    this.library = library;
    this.onChange = onChange;
    this.form = element('settings', HTMLFormElement);
    this.dialog = element('step-dialog', HTMLDialogElement);
    this.tape = new TapeFrame(element('step-tape', HTMLElement), onChange);
    /** @type {Record<string, string>} */
    this.settings = {...NetworkView.DEFAULTS};
    /** @type {Progress | undefined} */
    this.progress = undefined;
    /** @type {(number | null)[][]} */
    this.losses = [];
    /** @type {(number | null)[][]} */
    this.norms = [];
    this.isPlaying = false;
    /** Counts the restarts, so that a late answer for an earlier network is dropped. */
    this.run = 0;
    /** Counts the presses of Play and Pause, so that only the newest loop goes on. */
    this.press = 0;
    this.listen();
  }

  listen() {
    const actions = {
      play: () => (this.isPlaying ? this.pause() : this.play()),
      'one-step': async () => {
        await this.pause();
        if (this.progress) await this.trainUntil(this.progress.step + 1);
      },
      again: () => this.restart(),
      'open-tape': () => this.openTape(0),
      'close-tape': () => this.dialog.close(),
      'add-layer': () => this.editLayers((widths) => [...widths, widths.at(-1) ?? '8']),
      'remove-layer': () => this.editLayers((widths) => widths.slice(0, -1)),
    };
    for (const [id, action] of Object.entries(actions)) element(id, HTMLElement).onclick = action;
    this.form.onchange = ({target}) => {
      const {name, value} = /** @type {HTMLInputElement} */ (target);
      this.settings[name] = value;
      this.restart();
    };
    this.dialog.addEventListener('close', () => {
      if (!this.dialog.open) this.tape.clear();
      this.onChange();
    });
    addEventListener('resize', () => this.draw());
    matchMedia('(prefers-color-scheme: dark)').onchange = () => this.draw();
  }

  /** @returns {string[]} */
  widths() {
    return this.settings.layers.split(/[\s,;]+/).filter(Boolean);
  }

  /** @param {(widths: string[]) => string[]} edit */
  editLayers(edit) {
    this.settings.layers = edit(this.widths()).join(', ');
    this.restart();
  }

  /** @param {URLSearchParams} link */
  async load(link) {
    for (const [name, usual] of Object.entries(NetworkView.DEFAULTS))
      this.settings[name] = link.get(name) ?? usual;
    if (!link.has('step')) return this.restart();
    const last = Math.trunc(Number(link.get('step'))) || 0;
    const hasArrived = (await this.start()) && (await this.play(last, Infinity));
    if (hasArrived && link.has('tape'))
      await this.openTape(Math.trunc(Number(link.get('tape'))) || 0);
  }

  /** @returns {URLSearchParams} */
  save() {
    const link = new URLSearchParams(this.settings);
    if (this.progress && !this.isPlaying) link.set('step', String(this.progress.step));
    if (this.dialog.open) link.set('tape', String(this.tape.step));
    return link;
  }

  /** @returns {object | Failure} The settings as the library takes them. */
  request() {
    const isWhole = (/** @type {string} */ text) => /^\s*\d{1,9}\s*$/.test(text);
    const {seed, rate} = this.settings;
    if (!this.widths().every(isWhole))
      return {error: 'give the width of each hidden layer, such as 16, 16'};
    if (!isWhole(seed)) return {error: 'the seed must be a whole number of at most 9 digits'};
    // A phone's keyboard may have only a decimal comma.
    const number = Number(rate.replace(',', '.'));
    return {
      ...this.settings,
      layers: this.widths().map(Number),
      seed: Number(seed),
      rate: Number.isFinite(number) ? number : 0,
    };
  }

  /** @returns {Promise<boolean>} Whether there is a new network, and nothing was pressed since. */
  async start() {
    const run = ++this.run;
    this.dialog.close();
    this.pause();
    const press = this.press;
    for (const [name, value] of Object.entries(this.settings)) {
      /** @type {HTMLInputElement} */ (this.form.elements.namedItem(name)).value = value;
    }
    const request = this.request();
    const answer = 'error' in request ? request : await this.library.ask('start', request);
    if (run !== this.run) return false;
    [this.losses, this.norms] = [[], []];
    return this.accept(answer) && press === this.press;
  }

  async restart() {
    if (await this.start()) await this.play();
  }

  /**
   * @param {number} step
   * @returns {Promise<boolean>} Whether training can go on.
   */
  async trainUntil(step) {
    const run = this.run;
    const answer = await this.library.ask('train', {until: step});
    return run === this.run && this.accept(answer) && !this.progress?.isOver;
  }

  /**
   * @param {Progress | Failure} answer
   * @returns {boolean}
   */
  accept(answer) {
    const box = element('network-error', HTMLElement);
    element('network', HTMLElement).classList.toggle('stale', 'error' in answer);
    if ('error' in answer) {
      this.progress = undefined;
      box.textContent = answer.error;
    } else {
      this.progress = answer;
      this.losses.push(...answer.losses.map((loss) => [loss]));
      this.norms.push(...answer.norms);
      const hasDiverged = this.losses.at(-1)?.[0] === null;
      box.textContent = hasDiverged
        ? 'the loss is no longer finite; try a smaller learning rate'
        : '';
    }
    box.hidden = !box.textContent;
    this.draw();
    if (!this.isPlaying) this.onChange();
    return this.progress !== undefined;
  }

  /**
   * @param {number} [until]
   * @param {number} [speed] In steps a second.
   * @returns {Promise<boolean>} Whether it ended by itself.
   */
  async play(until, speed = NetworkView.STEPS_IN_A_SECOND) {
    const press = ++this.press;
    this.isPlaying = true;
    this.onChange();
    await this.library.last;
    const {PAUSE_EVERY} = NetworkView;
    const last = until ?? (Math.floor((this.progress?.step ?? 0) / PAUSE_EVERY) + 1) * PAUSE_EVERY;
    let time = performance.now();
    while (press === this.press && this.progress && this.progress.step < last) {
      const seconds = (performance.now() - time + 1) / 1000;
      time = performance.now();
      const step = this.progress.step + Math.max(1, Math.min(Math.round(seconds * speed), 50));
      if (!(await this.trainUntil(Math.min(step, last)))) break;
      await new Promise(requestAnimationFrame);
    }
    if (press !== this.press) return false;
    this.pause();
    return true;
  }

  /** Ends once the steps that were under way have been shown. */
  async pause() {
    ++this.press;
    this.isPlaying = false;
    this.draw();
    this.onChange();
    await this.library.last;
  }

  /** @param {number} step */
  async openTape(step) {
    const paused = this.pause();
    const press = this.press;
    await paused;
    const answer = await this.library.ask('tape');
    if (press !== this.press || !this.progress || this.dialog.open) return;
    if ('error' in answer) return void this.accept(answer);
    element('step-title', HTMLElement).textContent = `The tape of step ${this.progress.step}`;
    this.dialog.showModal();
    this.tape.step = Math.max(step, 0);
    await this.tape.show(answer.page);
    this.tape.shown?.focus();
    this.onChange();
  }

  draw() {
    const {progress} = this;
    element('play', HTMLElement).textContent = this.isPlaying ? 'Pause' : 'Train';
    for (const id of ['play', 'one-step'])
      element(id, HTMLButtonElement).disabled = !progress || progress.isOver;
    element('open-tape', HTMLButtonElement).disabled = !progress;
    if (!progress || element('network', HTMLElement).hidden) return;

    element('status', HTMLElement).textContent =
      `step ${progress.step}, loss ${briefly(this.losses[progress.step][0])}, ` +
      `${Math.round(100 * progress.accuracy)}% right on new points`;
    drawBoundary(element('boundary', HTMLCanvasElement), progress);
    drawCurves(element('loss', HTMLCanvasElement), this.losses, () => '#3b76e6');
    drawCurves(element('norms', HTMLCanvasElement), this.norms, layerColour);
    const layers = progress.gradients.map((gradient, layer) => {
      const name = make('b', `layer${layer + 1}`);
      name.style.color = layerColour(layer);
      return make('div', name, drawMatrix(gradient), briefly(this.norms[progress.step][layer]));
    });
    element('layers', HTMLElement).replaceChildren(...layers);
  }
}
