// The editor: runs the code after each change, and shows its tape.
'use strict';

/* global element, make, EXAMPLES, TapeFrame */
/* exported CodeView */

class CodeView {
  /** A line that gives a name one number. */
  static NUMBER_LINE = /^([ \t]*(\p{L}[\p{L}\w]*) *= *)(-?\d*\.?\d+)(?=[ \t]*(#|;|\/\/|$))/u;

  /**
   * @param {Library} library
   * @param {() => void} onChange
   */
  constructor(library, onChange) {
    this.library = library;
    this.onChange = onChange;
    this.editor = element('editor', HTMLTextAreaElement);
    this.examples = element('examples', HTMLSelectElement);
    this.tape = new TapeFrame(element('code-tape', HTMLElement), onChange);
    this.isRunning = false;
    this.typing = 0;

    this.examples.append(...[...EXAMPLES].map(([name, {title}]) => new Option(title, name)));
    this.examples.append(Object.assign(new Option('Your own', ''), {hidden: true}));
    this.examples.onchange = () => {
      // A new address, so that the browser's Back button brings back what was typed.
      history.replaceState(null, '', `#${this.save()}`);
      location.hash = `example=${this.examples.value}`;
    };
    this.editor.oninput = () => {
      this.makeSliders();
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.run(), 250);
    };
  }

  /** @param {URLSearchParams} link */
  load(link) {
    const name = link.get('example') ?? 'neuron';
    this.editor.value =
      link.get('code') ?? EXAMPLES.get(name)?.code ?? `# There is no example of that name.`;
    this.tape.step = Math.max(0, Math.trunc(Number(link.get('tape')))) || 0;
    this.makeSliders();
    this.run();
    this.listFunctions();
  }

  /** @returns {string} The example that the editor holds, or nothing. */
  exampleName() {
    return [...EXAMPLES].find(([, {code}]) => code === this.editor.value)?.[0] ?? '';
  }

  /** @returns {URLSearchParams} */
  save() {
    const example = this.exampleName();
    const link = new URLSearchParams(example ? {example} : {code: this.editor.value});
    if (this.tape.step > 0) link.set('tape', String(this.tape.step));
    return link;
  }

  async listFunctions() {
    const list = element('signatures', HTMLElement);
    if (list.hasChildNodes()) return;
    const answer = await this.library.ask('signatures');
    if ('error' in answer) return;
    list.replaceChildren(...answer.signatures.map((text) => make('code', text)));
  }

  makeSliders() {
    const lines = this.editor.value.split('\n');
    const rows = lines.reduce((sum, line) => sum + Math.ceil((line.length + 1) / 34), 1);
    this.editor.rows = Math.max(5, Math.min(rows, 14));
    const sliders = lines.flatMap((line, number) => {
      const [, start, name, value] = CodeView.NUMBER_LINE.exec(line) ?? [];
      if (!name) return [];
      const size = Math.abs(Number(value)) || 1;
      const digits = Math.max(0, Math.ceil(-Math.log10(size * 10)));
      const reach = Number(`${Math.max(5, Math.ceil(2 * size * 10 ** digits))}e-${digits}`);
      const slider = Object.assign(make('input'), {
        type: 'range',
        min: -reach,
        max: reach,
        step: Number(`1e-${digits + 1}`),
        value,
      });
      slider.oninput = () => {
        lines[number] = line.replace(CodeView.NUMBER_LINE, () => start + slider.value);
        this.editor.value = lines.join('\n');
        this.run();
      };
      return [make('label', make('span', name), slider)];
    });
    element('sliders', HTMLElement).replaceChildren(...sliders.slice(0, 8));
  }

  // Changes that come during a run lead to one more run, of the newest code.
  async run() {
    this.examples.value = this.exampleName();
    this.onChange();
    if (this.isRunning) return;
    this.isRunning = true;
    let code;
    while (code !== this.editor.value) {
      code = this.editor.value;
      const answer = await this.library.ask('evaluate', {code});
      if (!('error' in answer)) await this.tape.show(answer.page);
      this.report(answer);
    }
    this.isRunning = false;
  }

  /** @param {Answers['evaluate'] | Failure} answer */
  report(answer) {
    const box = element('code-error', HTMLElement);
    box.hidden = !('error' in answer);
    element('code', HTMLElement).classList.toggle('stale', !box.hidden);
    if ('error' in answer) {
      const {place, error} = answer;
      box.replaceChildren(place ? `Line ${place.line}: ${error}` : error);
      if (place && (place.before || place.blamed)) {
        const blamed = make('mark', place.blamed || ' ');
        box.append(make('pre', place.before.slice(-80), blamed, place.after.slice(0, 80)));
      }
      return;
    }
    element('warnings', HTMLElement).replaceChildren(
      ...answer.warnings.map((text) => make('p', text)),
    );
    element('results', HTMLElement).replaceChildren(
      ...answer.lines.flatMap(([name, text]) => [make('dt', name), make('dd', text)]),
    );
  }
}
