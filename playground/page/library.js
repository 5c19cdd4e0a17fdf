// spoolgrad runs in a worker, which can be stopped, so no computation freezes the page.
'use strict';

/* exported Library, compileLibrary */

/**
 * @param {string} packed
 * @returns {Promise<WebAssembly.Module>}
 */
async function compileLibrary(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  const Unpacker = Reflect.get(globalThis, 'DecompressionStream');
  const unpacked = new Response(bytes).body?.pipeThrough(new Unpacker('gzip'));
  return WebAssembly.compile(await new Response(unpacked).arrayBuffer());
}

/**
 * The worker's program. It gets there as text, since a file cannot start a worker from another.
 * @param {(options: object) => Promise<Instance>} createLibrary
 */
function serve(createLibrary) {
  /** @type {Instance | undefined} */
  let instance;
  onmessage = async ({data: {module, request}}) => {
    try {
      // Each run of the user's code is a new program, with all its memory and its warnings.
      if (!instance || request.kind === 'evaluate') {
        instance = await createLibrary({
          locateFile: () => '',
          /** @type {(imports: WebAssembly.Imports, done: Function) => void} */
          instantiateWasm: (imports, done) => done(new WebAssembly.Instance(module, imports)),
        });
      }
      const text = instance.stringToNewUTF8(JSON.stringify(request));
      const answer = instance.UTF8ToString(instance._playground_answer(text));
      instance._free(text);
      postMessage(JSON.parse(answer));
    } catch (error) {
      instance = undefined;
      postMessage({error: `the library has stopped: ${error}`});
    }
  };
}

class Library {
  static SECONDS = 10;

  /**
   * @param {string} script
   * @param {WebAssembly.Module} module
   */
  constructor(script, module) {
    this.address = URL.createObjectURL(
      new Blob([script, `;(${serve})(createLibrary);`], {type: 'text/javascript'}),
    );
    this.module = module;
    /** @type {Worker | undefined} */
    this.worker = undefined;
    /** @type {Promise<unknown>} */
    this.last = Promise.resolve();
  }

  /**
   * Requests are answered one at a time, in order.
   * @template {keyof Answers} Kind
   * @param {Kind} kind
   * @param {object} fields
   * @returns {Promise<Answers[Kind] | Failure>}
   */
  ask(kind, fields = {}) {
    const answer = this.last.then(() => this.send({kind, ...fields}));
    this.last = answer;
    return answer;
  }

  /**
   * @param {object} request
   * @returns {Promise<any>}
   */
  send(request) {
    const worker = (this.worker ??= new Worker(this.address));
    return new Promise((resolve) => {
      const giveUp = (/** @type {string} */ error) => {
        clearTimeout(timer);
        worker.terminate();
        this.worker = undefined;
        resolve({error});
      };
      const tooLong = `this was stopped after ${Library.SECONDS} seconds; try smaller tensors`;
      const timer = setTimeout(() => giveUp(tooLong), Library.SECONDS * 1000);
      worker.onerror = () => giveUp('the library could not start in this browser');
      worker.onmessage = ({data}) => {
        clearTimeout(timer);
        resolve(data);
      };
      worker.postMessage({module: this.module, request});
    });
  }
}
