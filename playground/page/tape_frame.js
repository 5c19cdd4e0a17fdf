// Shows the page that write_html would write, and follows its step.
'use strict';

/* global make */
/* exported TapeFrame */

class TapeFrame {
  /**
   * @param {HTMLElement} holder
   * @param {() => void} onStep
   */
  constructor(holder, onStep) {
    this.holder = holder;
    this.step = 0;
    /** @type {HTMLIFrameElement | undefined} */
    this.shown = undefined;
    addEventListener('message', ({source, data}) => {
      if (source !== this.shown?.contentWindow || !Number.isInteger(data?.step)) return;
      this.step = data.step;
      onStep();
    });
  }

  /**
   * Keeps the step. The old page stays until the new one is drawn, so nothing flickers.
   * @param {string} page
   * @returns {Promise<void>}
   */
  async show(page) {
    const frame = Object.assign(make('iframe'), {title: 'The tape', srcdoc: page});
    frame.setAttribute('sandbox', 'allow-scripts');
    frame.style.opacity = '0';
    await new Promise((loaded) => {
      frame.onload = loaded;
      this.holder.append(frame);
    });
    await this.goToStep(frame);
    this.shown?.remove();
    this.shown = frame;
    frame.style.opacity = '';
  }

  /**
   * Waits for the page to confirm. An empty tape has no steps, and never does.
   * @param {HTMLIFrameElement} frame
   * @returns {Promise<void>}
   */
  goToStep(frame) {
    return new Promise((done) => {
      const finish = () => {
        removeEventListener('message', listen);
        done();
      };
      const listen = (/** @type {MessageEvent} */ {source, data}) => {
        if (source === frame.contentWindow && (data?.step > 0 || this.step === 0)) finish();
      };
      addEventListener('message', listen);
      setTimeout(finish, 200);
      frame.contentWindow?.postMessage({step: this.step}, '*');
    });
  }

  clear() {
    this.shown?.remove();
    this.shown = undefined;
  }
}
