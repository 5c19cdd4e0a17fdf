// Elements and numbers. Text enters the page through append() alone, so a name is never markup.
'use strict';

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function html(tag, classes, ...children) {
  return filled(document.createElement(tag), classes ? {class: classes} : {}, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS(byId('graph').namespaceURI, tag), attributes, children);
}

function linkButton(text, onclick) {
  return Object.assign(html('button', 'link', text), {onclick});
}

// One line of at most `most` characters. The end of a path says more than its start.
function shortened(text, most = 28) {
  const characters = [...text.replace(/\s/g, ' ')];
  return (characters.length > most ? '…' : '') + characters.slice(-most).join('');
}

// JSON has no NaN or infinity, so numbers come as text.
const parseNumber = (text) => Number(text.replace('inf', 'Infinity'));

function formatNumber(x, digits = 4) {
  if (Number.isNaN(x)) return 'NaN';
  const size = Math.abs(x);
  let text;
  if (size === Infinity) text = '∞';
  else if (Number.isInteger(size) && size < 1e6) text = String(size);
  else if (size >= 1e-3 && size < 1e4) text = String(Number(size.toPrecision(digits)));
  else text = size.toExponential(digits - 2).replace(/\.?0*e\+?/, 'e');
  return ((x < 0 ? '-' : '') + text).replaceAll('-', '−');
}

function formatBytes(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${formatNumber(bytes / 1024 ** power, 3)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

const formatShape = (shape) => `[${shape.join(', ')}]`;
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;
