// Draws the layout as SVG, and marks on it how far the two passes have come.
'use strict';

const NODE_HEIGHT = 38;
const ruler = document.createElement('canvas').getContext('2d');

function textWidth(text, size, weight = 400) {
  ruler.font = `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

// Constants have no box, so those that are numbers or have names show here: pow(·, 2).
function callOf({operation, inputs}) {
  const texts = inputs.map(({name}) => (name && name !== 'const' ? shortened(name, 10) : '·'));
  const isTelling = texts.length <= 4 && texts.some((text) => text !== '·');
  return shortened(operation, 32) + (isTelling ? `(${texts.join(', ')})` : '');
}

// Inside its module, a parameter needs only the rest of its name.
function titleOf(item) {
  if (isGroup(item)) {
    // A number alone says little, so it comes with the name of its list: layers.0.
    const list =
      item.parent.isModule && /^\d/.test(item.label) && item.parent.label.split('.').at(-1);
    return `${item.open ? '−' : '+'} ${shortened(list ? `${list}.${item.label}` : item.label)}`;
  }
  if (!item.isLeaf) return (item.name ? `${shortened(item.name, 20)} = ` : '') + callOf(item);
  const path = groupsAround(item)
    .map((group) => (group.isModule ? `${group.label}.` : ''))
    .join('');
  const name = item.name.startsWith(path) ? item.name.slice(path.length) : item.name;
  return shortened(name || 'leaf');
}

// The second line of a box: its result, and what is added once the gradient has arrived.
function captionOf(item) {
  const {shape, value, gradient} = item.last.outputs[0];
  const more = item.last.outputs.length > 1 ? ` +${item.last.outputs.length - 1}` : '';
  const result = shape.length === 0 && value ? elementsOf(value, 3)[0].text : formatShape(shape);
  if (!gradient || more) return [result + more, ''];
  if (shape.length === 0) return [result, `∇ ${elementsOf(gradient, 3)[0].text}`];
  return [result, `|∇| ${formatNumber(parseNumber(gradient.norm), 2)}`];
}

function sizeOf(item) {
  const title = textWidth(titleOf(item), 13, 600);
  if (item.open) return {width: title + 20};
  const width = Math.max(title, textWidth(captionOf(item).join('  '), 11));
  return {width: 2 * Math.ceil(width / 2) + 22, height: NODE_HEIGHT};
}

const isBox = (node) => node.item && !node.nodes;

// A link ends in a box a little to the side that it comes from, so that arrowheads stay apart.
function endsOf({from, to, fromOffset, toOffset}) {
  const start = from.x + fromOffset;
  const reach = isBox(to) ? to.width / 2 - 16 : 0;
  return [start, to.x + toOffset + reach * Math.tanh((start - to.x) / 160)];
}

// x * x has two edges, side by side.
function edgesOf(link) {
  const inputs = link.to.item?.inputs ?? [];
  const uses = inputs.filter(({source}) => source && shownAs(source) === link.source).length;
  const count = Math.max(1, Math.min(uses, 3));
  return Array.from({length: count}, (_, i) => {
    const shift = 16 * (i - (count - 1) / 2);
    const fromOffset = link.fromOffset + (isBox(link.from) ? shift : 0);
    return {...link, fromOffset, toOffset: link.toOffset + shift};
  });
}

function pathOf(link) {
  const {from, to, left, top} = link;
  const [x0, x1] = endsOf(link).map((x) => (left + x).toFixed(1));
  // The ends are straight, for the arrowheads.
  const y0 = top + Math.max(from.layerBottom, from.y + from.height + (isBox(from) ? 4 : 0));
  const y1 = top + Math.min(to.layerTop, to.y - (isBox(to) ? 5 : 0));
  const middle = (y0 + y1) / 2;
  return (
    `M${x0} ${top + from.y + from.height}V${y0}` +
    `C${x0} ${middle} ${x1} ${middle} ${x1} ${y1}V${top + to.y}`
  );
}

const arrowDown = (link) => `M${link.left + endsOf(link)[1]} ${link.top + link.to.y}l-3.5 -7h7z`;
const arrowUp = (link) =>
  `M${link.left + endsOf(link)[0]} ${link.top + link.from.y + link.from.height}l-4.5 8h9z`;

class Graph {
  constructor(root, entries, onClick) {
    Object.assign(this, {root, entries, onClick});
  }

  draw() {
    findWires(this.root, this.entries);
    const whole = layOut(this.root, sizeOf);
    this.places = new Map(); // of each item that shows: {x, y, width, height, element, ...}
    this.wires = new Map(); // of each source: its links, then the element that draws them
    this.layers = Object.fromEntries(
      ['frames', 'wires', 'flow', 'boxes'].map((name) => [name, svg('g', {class: name})]),
    );
    this.drawInside(whole, 0, 0);
    for (const [source, all] of this.wires) {
      const links = all.flatMap(edgesOf);
      const tips = links.filter(({to}) => isBox(to));
      this.places.get(source).wire = this.layers.wires.appendChild(
        svg(
          'g',
          {},
          svg('path', {class: 'line', d: links.map(pathOf).join('')}),
          svg('path', {class: 'tip', d: tips.map(arrowDown).join('')}),
        ),
      );
    }
    byId('graph').replaceChildren(...Object.values(this.layers));
    return whole;
  }

  drawInside(group, left, top) {
    for (const node of group.nodes) {
      for (const link of node.up) {
        // Each link knows the one before it, also across the edge of a group.
        const {source, from} = link;
        if (node.nodes) node.entrances.get(source).feeder = link;
        const before = from.nodes ? from.exits.get(source).up[0] : (from.feeder ?? from.up[0]);
        Object.assign(link, {left, top, before: from.item === source ? null : before});
        if (!this.wires.has(source)) this.wires.set(source, []);
        this.wires.get(source).push(link);
      }
      if (!node.item) continue;
      const place = {x: left + node.x - node.width / 2, y: top + node.y, node};
      Object.assign(place, {width: node.width, height: node.height});
      this.places.set(node.item, place);
      place.element = node.nodes
        ? this.drawFrame(node.item, place)
        : this.drawBox(node.item, place);
      if (node.nodes) this.drawInside(node, place.x, place.y);
    }
  }

  drawFrame(group, {x, y, width, height}) {
    this.layers.frames.append(svg('rect', {x, y, width, height, rx: 10}));
    const title = svg(
      'g',
      {class: 'frame-title', transform: `translate(${x} ${y})`},
      svg('title', {}, `Fold ${group.label}`),
      svg('rect', {width: sizeOf(group).width - 4, height: 26}),
      svg('text', {class: 'name', x: 10, y: 18}, titleOf(group)),
    );
    return this.addButton(title, group);
  }

  drawBox(item, {x, y, width, height}) {
    const [result, gradient] = captionOf(item);
    const kind = isGroup(item) ? 'folded' : item.isLeaf ? 'leaf' : 'operation';
    const hint = isGroup(item)
      ? `Unfold ${item.label}: ${counted(item.size, 'entry', 'entries')}`
      : `%${item.index} ${item.name || item.operation}`;
    const rx = item.isLeaf ? height / 2 : 7;
    const box = svg(
      'g',
      {class: `box ${kind}`, transform: `translate(${x} ${y})`},
      svg('title', {}, hint),
      isGroup(item) && svg('rect', {x: 3, y: 3, width, height, rx}),
      svg('rect', {width, height, rx}),
      svg('text', {class: 'name', x: width / 2, y: 16}, titleOf(item)),
      svg(
        'text',
        {class: 'caption', x: width / 2, y: 30},
        svg('tspan', {class: 'result'}, result),
        gradient && svg('tspan', {class: 'gradient', dx: 6}, gradient),
      ),
      svg('text', {class: 'number', x: 3, y: 3}, `%${item.last.index}`),
      isGroup(item) && svg('text', {class: 'caption inside', x: width / 2, y: 30}),
    );
    return this.addButton(box, item);
  }

  addButton(element, item) {
    if (isGroup(item)) {
      filled(element, {tabindex: 0, role: 'button', 'aria-expanded': item.open}, []);
    }
    element.onclick = () => this.onClick(item);
    element.onkeydown = (event) => event.key === 'Enter' && this.onClick(item);
    return this.layers.boxes.appendChild(element);
  }

  // `entry` is undefined before the first step. Returns the place of what stands for it.
  mark(entry, isBackward) {
    const now = entry?.index ?? Infinity;
    const active = entry && shownAs(entry);
    const troubled = new Set(
      this.entries
        .filter(
          (other) =>
            (other.hasBadValue && (isBackward || other.index <= now)) ||
            (other.hasBadGradient && isBackward && other.index >= now),
        )
        .map(shownAs),
    );
    for (const [item, {element, wire}] of this.places) {
      const isPending = !isBackward && item !== active && item.first.index > now;
      element.classList.toggle('pending', isPending);
      element.classList.toggle('reached', isBackward && item.last.index >= now);
      element.classList.toggle('active', item === active);
      element.classList.toggle('troubled', troubled.has(item));
      wire?.classList.toggle('pending', !isBackward && item.last.index > now);
    }
    this.layers.flow.replaceChildren();
    if (!entry) return undefined;
    const place = this.places.get(active);
    const inside = place.element.querySelector('.inside');
    inside?.replaceChildren(`%${entry.index} ${shortened(entry.operation, 14)}`);
    const sources = new Set(entry.inputs.map(({source}) => source && shownAs(source)));
    for (const link of place.node.up) if (sources.has(link.source)) this.drawFlow(link, isBackward);
    return place;
  }

  // Colours the way from a source to the link that ends in the active box.
  drawFlow(end, isBackward) {
    const links = [end];
    while (links.at(-1).before) links.push(links.at(-1).before);
    const tips = isBackward ? edgesOf(links.at(-1)).map(arrowUp) : edgesOf(end).map(arrowDown);
    this.layers.flow.append(
      svg('path', {class: 'line', d: links.flatMap(edgesOf).map(pathOf).join('')}),
      svg('path', {class: 'tip', d: tips.join('')}),
    );
  }
}
