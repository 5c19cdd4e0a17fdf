// What src/requests.cpp answers. JSON has no NaN or infinity, so those come as null.

/** Emscripten's script, and the WebAssembly as base64 of gzip. Missing until it is built. */
declare var COMPILED: {script: string; wasm: string} | undefined;

interface Failure {
  error: string;
  place?: {line: number; before: string; blamed: string; after: string};
}

interface Matrix {
  columns: number;
  numbers: (number | null)[];
}

interface Progress {
  step: number;
  isOver: boolean;
  /** One for each step since the last answer. */
  losses: (number | null)[];
  norms: (number | null)[][];
  accuracy: number;
  boundary: Matrix;
  gradients: Matrix[];
  /** x and y in turn, from -1 to 1. */
  points: number[];
  labels: number[];
}

interface Answers {
  signatures: {signatures: string[]};
  evaluate: {page: string; lines: [string, string][]; warnings: string[]};
  start: Progress;
  train: Progress;
  tape: {page: string};
}

interface Instance {
  _playground_answer(request: number): number;
  _free(address: number): void;
  stringToNewUTF8(text: string): number;
  UTF8ToString(address: number): string;
}
