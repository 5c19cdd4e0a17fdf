// Starts the two views, and keeps the state of the one that shows in the page's address.
'use strict';

/* global COMPILED, element, Library, compileLibrary, CodeView, NetworkView */

class Playground {
  /**
   * @param {string} script
   * @param {WebAssembly.Module} module
   */
  constructor(script, module) {
    const saveSoon = () => {
      // Browsers limit how often an address may change.
      clearTimeout(this.saving);
      this.saving = setTimeout(() => this.save(), 300);
    };
    this.saving = 0;
    this.views = {
      network: new NetworkView(new Library(script, module), saveSoon),
      code: new CodeView(new Library(script, module), saveSoon),
    };
    /** @type {'network' | 'code'} */
    this.shown = 'network';
    this.loaded = new Set();

    for (const name of /** @type {const} */ (['network', 'code'])) {
      element(`show-${name}`, HTMLElement).onclick = () => {
        this.show(name, this.loaded.has(name) ? undefined : new URLSearchParams());
        this.save();
      };
    }
    element('copy-link', HTMLElement).onclick = () => this.copyLink();
    addEventListener('hashchange', () => this.load());
    this.load();
  }

  load() {
    const link = new URLSearchParams(location.hash.slice(1));
    this.show(link.has('code') || link.has('example') ? 'code' : 'network', link);
  }

  save() {
    history.replaceState(null, '', `#${this.views[this.shown].save()}`);
  }

  /**
   * @param {'network' | 'code'} name
   * @param {URLSearchParams} [link] Without one, the view stays as it was left.
   */
  show(name, link) {
    this.shown = name;
    this.loaded.add(name);
    for (const each of Object.keys(this.views)) {
      element(each, HTMLElement).hidden = each !== name;
      element(`show-${each}`, HTMLElement).setAttribute('aria-pressed', String(each === name));
    }
    if (name === 'code') {
      this.views.network.dialog.close();
      this.views.network.pause();
    }
    this.views.network.draw();
    if (link) this.views[name].load(link);
  }

  async copyLink() {
    const button = element('copy-link', HTMLElement);
    this.save();
    try {
      await navigator.clipboard.writeText(location.href);
      button.textContent = 'Copied';
    } catch {
      button.textContent = 'Copy the address';
    }
    setTimeout(() => (button.textContent = 'Copy link'), 2000);
  }
}

/** @returns {Promise<Playground>} */
async function startPlayground() {
  if (typeof COMPILED === 'undefined') {
    throw new Error(
      "This is the playground's source. Run scripts/build-playground, and load it again.",
    );
  }
  const {script, wasm} = COMPILED;
  const module = await compileLibrary(wasm).catch((error) => {
    throw new Error(`The playground needs a browser from 2023 or later. (${error})`);
  });
  return new Playground(script, module);
}

startPlayground().catch(({message}) => {
  Object.assign(element('fatal', HTMLElement), {hidden: false, textContent: message});
});
