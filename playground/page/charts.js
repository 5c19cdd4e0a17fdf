// Draws a training run on canvases.
'use strict';

/* global make */
/* exported drawBoundary, drawCurves, drawMatrix, layerColour, briefly */

const CLASS_COLOURS = [
  [36, 99, 220],
  [236, 112, 10],
];
const GRADIENT_COLOURS = [
  [118, 78, 200],
  [236, 112, 10],
];
const LAYER_COLOURS = [
  '#0d9488',
  '#e0590a',
  '#8b5cf6',
  '#d6336c',
  '#65a30d',
  '#0284c7',
  '#ca8a04',
  '#a1664b',
  '#8590a5',
];

const layerColour = (/** @type {number} */ layer) => LAYER_COLOURS[layer];
const briefly = (/** @type {number | null} */ x) =>
  x === null
    ? 'not finite'
    : x !== 0 && (x < 1e-3 || x >= 1e4)
      ? x.toExponential(1)
      : String(Number(x.toPrecision(3)));
const themeColour = (/** @type {string} */ name) =>
  getComputedStyle(document.body).getPropertyValue(name);

/**
 * Clears a canvas, and makes one unit of it a pixel of the style sheet.
 * @param {HTMLCanvasElement} canvas
 */
function begin(canvas) {
  const {clientWidth: width, clientHeight: height} = canvas;
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return {pen, width, height};
}

/**
 * A pixel for each element.
 * @param {Matrix} matrix
 * @param {number[][]} colours For below zero, and for above.
 * @param {(x: number) => number} levelOf From -1 to 1.
 * @returns {HTMLCanvasElement}
 */
function pixelsOf({columns, numbers}, colours, levelOf) {
  const image = new ImageData(columns, numbers.length / columns);
  numbers.forEach((x, i) => {
    const level = x === null ? 0 : levelOf(x);
    image.data.set([...colours[level > 0 ? 1 : 0], 255 * Math.abs(level)], 4 * i);
  });
  const canvas = Object.assign(make('canvas'), {width: image.width, height: image.height});
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * @param {Matrix} matrix
 * @returns {HTMLCanvasElement}
 */
function drawMatrix(matrix) {
  const farthest = Math.max(...matrix.numbers.map((x) => Math.abs(x ?? 0))) || 1;
  return pixelsOf(matrix, GRADIENT_COLOURS, (x) => x / farthest);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Progress} progress
 */
function drawBoundary(canvas, {boundary, points, labels}) {
  const {pen, width, height} = begin(canvas);
  pen.imageSmoothingQuality = 'high';
  pen.drawImage(
    pixelsOf(boundary, CLASS_COLOURS, (p) => 0.4 * (2 * p - 1)),
    0,
    0,
    width,
    height,
  );
  pen.strokeStyle = themeColour('--paper');
  labels.forEach((label, i) => {
    const [x, y] = [((1 + points[2 * i]) * width) / 2, ((1 - points[2 * i + 1]) * height) / 2];
    pen.fillStyle = `rgb(${CLASS_COLOURS[label]})`;
    pen.beginPath();
    if (label === 0) pen.arc(x, y, 4, 0, 2 * Math.PI);
    else pen.rect(x - 3.5, y - 3.5, 7, 7);
    pen.fill();
    pen.stroke();
  });
}

/**
 * Curves on a logarithmic scale, with a rule at powers of ten.
 * @param {HTMLCanvasElement} canvas
 * @param {(number | null)[][]} rows For each step, a number for each curve.
 * @param {(curve: number) => string} colourOf
 */
function drawCurves(canvas, rows, colourOf) {
  const {pen, width, height} = begin(canvas);
  const powers = rows.flat().flatMap((x) => (x ? [Math.log10(x)] : []));
  if (powers.length === 0) return;
  const high = Math.floor(powers.reduce((a, b) => Math.max(a, b))) + 1;
  const low = Math.max(Math.floor(powers.reduce((a, b) => Math.min(a, b))), high - 40);
  const steps = Math.max(100, Math.ceil((rows.length - 1) / 100) * 100);
  const [left, top, bottom] = [46, 8, height - 20];
  const xOf = (/** @type {number} */ step) => left + ((width - left - 8) * step) / steps;
  const yOf = (/** @type {number} */ power) =>
    bottom - ((bottom - top) * (Math.max(power, low) - low)) / (high - low);

  Object.assign(pen, {
    font: '11px system-ui, sans-serif',
    textAlign: 'right',
    textBaseline: 'middle',
  });
  for (let power = high; power >= low; power -= Math.ceil((high - low) / 5)) {
    pen.fillStyle = themeColour('--line');
    pen.fillRect(left, Math.round(yOf(power)), width, 1);
    pen.fillStyle = themeColour('--faint');
    pen.fillText(
      Math.abs(power) > 3 ? `1e${power}` : String(Number(`1e${power}`)),
      left - 6,
      yOf(power),
    );
  }
  for (const step of [0, steps / 2, steps]) pen.fillText(String(step), xOf(step) + 6, height - 8);

  Object.assign(pen, {lineWidth: 1.6, lineJoin: 'round'});
  rows[0].forEach((_, curve) => {
    pen.strokeStyle = colourOf(curve);
    pen.beginPath();
    rows.forEach((row, step) => {
      const x = row[curve];
      if (x !== null) pen.lineTo(xOf(step), yOf(Math.log10(x)));
    });
    pen.stroke();
  });
}
