// A layered layout, from top to bottom. Each unfolded group is laid out by itself, and is then one
// box in its parent. A wire carries one item's result to all its users. It has a point in each
// layer that it crosses, and a port where it enters or leaves a group, so it runs through no box.
//
// A node is a box or such a point: {item, width, height, x, y, up, down}, with x at its middle.
// A link joins two nodes of neighbouring layers: {source, from, to, fromOffset, toOffset}.
'use strict';

const LAYER_GAP = 20;
const NODE_GAP = 16;
const GROUP_MARGIN = 14;
const TITLE_HEIGHT = 19;
const WIDE = 600;
const OUTSIDE = null;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

// Gives each unfolded group its `wires`: for each source, the child that it comes from and those
// that it goes to, with the position of the argument.
function findWires(root, entries) {
  for (const group of [root, ...groupsInside(root)]) group.wires = new Map();
  const add = (group, source, from, to, position) => {
    if (!group.wires.has(source)) group.wires.set(source, {from, to: new Map()});
    group.wires.get(source).to.set(to, position);
  };
  for (const entry of entries) {
    const target = shownAs(entry);
    entry.inputs.forEach((input, position) => {
      const source = input.source && shownAs(input.source);
      if (!source || source === target) return;
      const out = [...groupsAround(source), source];
      const into = [...groupsAround(target), target];
      const fork = out.findIndex((item, depth) => item !== into[depth]);
      add(out[fork - 1], source, out[fork], into[fork], position);
      for (const item of out.slice(fork + 1)) add(item.parent, source, item, OUTSIDE, position);
      for (const item of into.slice(fork + 1)) add(item.parent, source, OUTSIDE, item, position);
    });
  }
}

// Puts each child as low as it can go, which is just above its first user. The top and bottom
// layers hold the ports.
function makeLayers(group, boxes) {
  const users = new Map(group.children.map((child) => [child, []]));
  for (const {from, to} of group.wires.values()) {
    for (const user of to.keys()) users.get(from)?.push(user);
  }
  const level = new Map([[OUTSIDE, 0]]);
  for (const child of [...group.children].reverse()) {
    level.set(child, 1 + greatest([0, ...users.get(child).map((user) => level.get(user))]));
  }
  const bottom = greatest([...level.values()]) + 1;
  const layers = Array.from({length: bottom + 1}, () => []);
  const addNode = (rank, node = {width: 0, height: 0}) => {
    layers[rank].push(Object.assign(node, {rank, up: [], down: []}));
    return node;
  };
  for (const [child, box] of boxes) addNode(bottom - level.get(child), box);

  const entrances = new Map();
  const exits = new Map();
  for (const [source, {from, to}] of group.wires) {
    const offset = (node, ports) => (ports ? ports.get(source).x - node.width / 2 : 0);
    const join = (a, b, position) => {
      const link = {source, position, from: a, to: b};
      Object.assign(link, {fromOffset: offset(a, a.exits), toOffset: offset(b, b.entrances)});
      a.down.push(link);
      b.up.push(link);
    };
    const trunk = [boxes.get(from) ?? addNode(0)];
    if (from === OUTSIDE) entrances.set(source, trunk[0]);
    for (const [user, position] of to) {
      const end = boxes.get(user) ?? addNode(bottom);
      if (user === OUTSIDE) exits.set(source, end);
      while (trunk.at(-1).rank < end.rank - 1) {
        trunk.push(addNode(trunk.at(-1).rank + 1));
        join(trunk.at(-2), trunk.at(-1), position);
      }
      join(trunk[end.rank - 1 - trunk[0].rank], end, position);
    }
  }
  return {layers, entrances, exits};
}

// Lessens crossings: sorts each layer by the mean place of its nodes' neighbours, up and down.
function orderLayers(layers) {
  const number = (layer) => layer.forEach((node, place) => (node.place = place));
  const sweep = (someLayers, side, placeOf) => {
    for (const layer of someLayers) {
      const movable = layer.filter((node) => node[side].length > 0);
      for (const node of movable) node.key = mean(node[side].map(placeOf));
      const places = movable.map((node) => node.place);
      movable.sort((a, b) => a.key - b.key).forEach((node, i) => (layer[places[i]] = node));
      number(layer);
    }
  };
  const below = (link) => link.to.place + link.toOffset / (link.to.width + 1);
  const above = (link) => link.from.place + link.fromOffset / (link.from.width + 1);
  const upward = [...layers].reverse();
  layers.forEach(number);
  sweep(upward, 'down', (link) => below(link) + link.position * 1e-5);
  for (let round = 0; round < 2; ++round) {
    sweep(layers, 'up', above);
    sweep(upward, 'down', below);
  }
}

// Chooses the links that will be vertical: the weightiest that do not cross, and one at most on
// each side of a node. The nodes that they join form a column, which moves as a whole. Many
// short columns side by side take much room, so a tight layout keeps only the longest, and wires.
function makeColumns(layers, isTight) {
  const weight = ({from, to}) => {
    if (from.item?.isLeaf) return to.up.length === 1 ? 1 : 0;
    // A box that joins others stands between them, unless it may be one step of a running sum.
    const isJoin = to.up.length > (to.down.length > 0 ? 2 : 1);
    if (isJoin && to.up.every((link) => link.from.item?.isLeaf === false)) return 0;
    if (from.down.length === 1 && to.up.length === 1) return 4;
    return (from.item || from.rank === 0) && to.item ? 3 : 2;
  };
  const columns = [];
  for (const node of layers.flat()) node.column = null;
  for (const layer of layers) {
    const straight = [];
    const links = layer.flatMap((node) => node.up).filter((link) => weight(link) > 0);
    const length = (link) => (isTight ? link.from.column.nodes.length : 0);
    for (const link of links.sort((a, b) => length(b) - length(a) || weight(b) - weight(a))) {
      const {from, to} = link;
      const hasBox = (other) => other.from.item || other.to.item;
      if (isTight && hasBox(link) && straight.some(hasBox)) continue;
      const isBeside = (other) => (other.from.place - from.place) * (other.to.place - to.place) > 0;
      if (!straight.every(isBeside)) continue;
      straight.push(link);
      to.column = from.column;
      to.shift = from.shift + link.fromOffset - link.toOffset;
    }
    for (const node of layer) {
      if (!node.column) {
        Object.assign(node, {column: {x: 0, nodes: [], left: [], right: []}, shift: 0});
        columns.push(node.column);
      }
      node.column.nodes.push(node);
    }
  }
  return columns;
}

// Packs the columns to the left, then lets each drift toward those that it is linked to.
// Returns the width.
function placeAcross(layers, isTight) {
  const columns = makeColumns(layers, isTight);
  for (const layer of layers) {
    layer.slice(1).forEach((b, i) => {
      const a = layer[i];
      const distance = a.shift - b.shift + (a.width + b.width) / 2 + NODE_GAP;
      a.column.right.push({column: b.column, distance});
      b.column.left.push({column: a.column, distance});
    });
  }
  const leftmost = ({left}) => greatest(left.map(({column, distance}) => column.x + distance));
  const rightmost = ({right}) => least(right.map(({column, distance}) => column.x - distance));
  for (const column of columns) column.waiting = column.left.length;
  const ordered = columns.filter((column) => column.waiting === 0);
  for (const column of ordered) {
    if (column.left.length > 0) column.x = leftmost(column);
    for (const next of column.right) if (--next.column.waiting === 0) ordered.push(next.column);
  }

  const xOf = (node) => node.column.x + node.shift;
  const slant = (link) => xOf(link.to) + link.toOffset - xOf(link.from) - link.fromOffset;
  for (let round = 0; round < 8; ++round) {
    for (const column of ordered.reverse()) {
      const pulls = column.nodes.flatMap((node) => [
        ...node.down.filter((link) => link.to.column !== column).map(slant),
        ...node.up.filter((link) => link.from.column !== column).map((link) => -slant(link)),
      ]);
      const wish = column.x + (pulls.length > 0 ? mean(pulls) : 0);
      column.x = Math.max(leftmost(column), Math.min(wish, rightmost(column)));
    }
  }
  const across = layers.flat().map((node) => (node.x = xOf(node)));
  return greatest(across) - least(across);
}

// Stacks the layers and returns their height. Links that run far sideways get more room.
function placeDown(layers, top) {
  let y = top;
  for (const layer of layers) {
    const runs = layer
      .flatMap((node) => node.up)
      .map((link) => Math.abs(link.to.x + link.toOffset - link.from.x - link.fromOffset));
    if (layer !== layers[0]) y += LAYER_GAP + Math.min(greatest([0, ...runs]) / 12, 36);
    const height = greatest([0, ...layer.map((node) => node.height)]);
    for (const node of layer) {
      const isLow = !node.item || node.item.isLeaf;
      node.y = y + (height - node.height) / (isLow ? 1 : 2);
      Object.assign(node, {layerTop: y, layerBottom: y + height});
    }
    y += height;
  }
  return y;
}

// Returns the box of an item. That of an unfolded group has `nodes`, placed from its top left.
// `sizeOf` gives the size of any other item, and of an unfolded group's title.
function layOut(item, sizeOf) {
  if (!item.open) return {item, ...sizeOf(item)};
  const boxes = new Map(item.children.map((child) => [child, layOut(child, sizeOf)]));
  const {layers, entrances, exits} = makeLayers(item, boxes);
  orderLayers(layers);
  const width = placeAcross(layers, false);
  if (width > WIDE && placeAcross(layers, true) > 0.7 * width) placeAcross(layers, false);
  const height = placeDown(layers, item.parent ? TITLE_HEIGHT : 0) - LAYER_GAP + GROUP_MARGIN;
  for (const port of entrances.values()) port.y = 0;
  for (const port of exits.values()) port.y = port.layerTop = height;

  // Wires enter to the right of the title.
  const nodes = layers.flat();
  const titleWidth = item.parent ? sizeOf(item).width : 0;
  const left = least([
    ...nodes.map((node) => node.x - node.width / 2 - GROUP_MARGIN),
    ...[...entrances.values()].map((port) => port.x - titleWidth),
  ]);
  for (const node of nodes) node.x -= left;
  const right = greatest(nodes.map((node) => node.x + node.width / 2)) + GROUP_MARGIN;
  return {item, width: Math.max(right, titleWidth), height, nodes, entrances, exits};
}
