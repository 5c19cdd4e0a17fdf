// Shows a value or a gradient: whole if it is small, else as statistics and a heat map.
// tensor_digest.h says what a digest holds.
'use strict';

const NUMBERS_IN_A_LINE = 6;

// The elements of a small tensor: the text of each, and the number that gives it its colour.
function elementsOf({real, imaginary}, digits = 4) {
  return real.map(parseNumber).map((x, i) => {
    if (!imaginary) return {text: formatNumber(x, digits), number: x};
    const y = parseNumber(imaginary[i]);
    const text = `${formatNumber(x, 3)}${y < 0 ? '−' : '+'}${formatNumber(Math.abs(y), 3)}i`;
    return {text, number: Math.hypot(x, y)};
  });
}

const isNotFinite = (digest) => Boolean(digest?.nans || digest?.infinities);

// The colour of a number between -1 and 1. The style sheet has a pair for each kind of tensor.
function heatColours(kind) {
  const style = getComputedStyle(document.body);
  const [positive, negative, nan, infinite] = [
    `${kind}-positive`,
    `${kind}-negative`,
    'nan',
    'infinite',
  ].map((name) => style.getPropertyValue(`--${name}`));
  return (level) => {
    if (!Number.isFinite(level)) return `rgb(${Number.isNaN(level) ? nan : infinite})`;
    return `rgb(${level < 0 ? negative : positive} / ${Math.abs(level)})`;
  };
}

function wholeTensor(shape, digest, kind) {
  const elements = elementsOf(digest, digest.real.length > 4 ? 3 : 4);
  const sizes = elements.map(({number}) => Math.abs(number)).filter(Number.isFinite);
  const scale = greatest([0, ...sizes]) || 1;
  const colour = heatColours(kind);
  const columns = shape.length > 1 ? shape.at(-1) : Math.min(elements.length, NUMBERS_IN_A_LINE);
  const matrix = shape.length > 2 ? shape.at(-1) * shape.at(-2) : Infinity;
  const table = html('table', shape.length > 1 ? 'numbers' : 'numbers vector');
  elements.forEach(({text, number}, i) => {
    if (i % columns === 0) table.append(html('tr', i > 0 && i % matrix === 0 ? 'next-matrix' : ''));
    const cell = html('td', Number.isFinite(number) ? '' : 'not-finite', text);
    cell.style.background = colour(0.4 * (number / scale));
    cell.title = digest.real[i] + (digest.imaginary ? `, ${digest.imaginary[i]}` : '');
    table.lastChild.append(cell);
  });
  return html('div', 'scrolls', table);
}

function heatLevel(letter) {
  if (letter >= 'a') return (letter.charCodeAt(0) - 96) / 26;
  if (letter >= 'A') return -(letter.charCodeAt(0) - 64) / 26;
  return {0: 0, '?': NaN, '!': Infinity}[letter];
}

function heatCanvas(heat, kind) {
  const [rows, columns] = [heat.length, heat[0].length];
  const canvas = Object.assign(html('canvas', 'heat'), {width: columns, height: rows});
  const context = canvas.getContext('2d');
  const colour = heatColours(kind);
  heat.forEach((row, y) =>
    [...row].forEach((letter, x) => {
      context.fillStyle = colour(heatLevel(letter));
      context.fillRect(x, y, 1, 1);
    }),
  );
  return canvas;
}

// The channels of images, each in its true proportions.
function heatTiles(shape, {tiles}, kind) {
  const [channels, height, width] = shape.slice(-3);
  const all = shape.reduce((a, b) => a * b) / (height * width);
  const across = tiles.length > 16 ? 8 : channels === 3 ? 6 : Math.min(tiles.length, 4);
  const grid = html('div', 'tiles');
  grid.style.setProperty('--across', across);
  tiles.forEach((heat, i) => {
    const canvas = heatCanvas(heat, kind);
    canvas.style.aspectRatio = Math.max(0.75, Math.min(width / height, 4));
    canvas.title = `sample ${Math.floor(i / channels)}, channel ${i % channels}`;
    grid.append(canvas);
  });
  const which = tiles.length < all ? `the first ${tiles.length} of ${all}` : all;
  const what = `${which} ${all === 1 ? 'channel' : 'channels'}, ${height} × ${width}`;
  return [grid, html('p', 'faint', what)];
}

function heatMap(shape, {heat}, kind) {
  const [rows, columns] = [heat.length, heat[0].length];
  const canvas = heatCanvas(heat, kind);
  canvas.style.width = `${Math.min(columns * 26, 208)}px`;
  canvas.style.height = `${Math.max(18, Math.min(rows * Math.min(208 / columns, 16), 72))}px`;
  const across = shape.findLast((size) => size > 1);
  const down = shape.reduce((a, b) => a * b) / across;
  canvas.title =
    `${down} × ${across} elements` +
    (rows * columns < down * across
      ? `, in ${rows} × ${columns} cells. Each shows its element that is farthest from zero.`
      : '');
  return canvas;
}

function statistics(digest, isComplex) {
  const names = digest.mean === undefined ? [] : ['min', 'max', 'mean', 'std'];
  return html(
    'div',
    'statistics',
    names.map((name) =>
      html(
        'span',
        '',
        html('i', '', isComplex ? `${name} |z|` : name),
        formatNumber(parseNumber(digest[name]), 3),
      ),
    ),
  );
}

// `kind` is "value" or "gradient". `missing` is shown where there is no digest.
function tensorFigure(caption, {shape, dtype}, digest, kind, missing) {
  const figure = html('figure', kind, html('figcaption', '', caption));
  if (!digest) return filled(figure, {}, [html('p', 'faint', missing)]);
  if (shape.includes(0)) return filled(figure, {}, [html('p', 'faint', 'no elements')]);
  if (digest.real) return filled(figure, {}, [wholeTensor(shape, digest, kind)]);
  return filled(figure, {}, [
    (digest.tiles ? heatTiles : heatMap)(shape, digest, kind),
    statistics(digest, dtype.startsWith('complex')),
    digest.nans > 0 && html('span', 'count nan', `${digest.nans} NaN`),
    digest.infinities > 0 && html('span', 'count infinite', `${digest.infinities} infinite`),
  ]);
}
