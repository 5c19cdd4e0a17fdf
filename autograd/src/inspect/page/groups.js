// The tree that folds. Its items are entries and groups, and a group is one call of a module: a
// run of entries that were recorded one after another. So a folded group never lies on a cycle.
'use strict';

const MOST_CHILDREN = 40;
const MOST_SHOWN_AT_FIRST = 15;

const isGroup = (item) => item.children !== undefined;
const newGroup = (label, isModule) => ({label, isModule, children: [], open: false});

// The groups around an item, from the outermost inward.
function groupsAround(item) {
  return item.parent ? [...groupsAround(item.parent), item.parent] : [];
}

// All groups inside one, the outer before the inner.
function groupsInside(top) {
  const groups = [top];
  for (const group of groups) groups.push(...group.children.filter(isGroup));
  return groups.slice(1);
}

// What stands for an entry in the picture: itself, or the outermost folded group around it.
const shownAs = (entry) => groupsAround(entry).find((group) => !group.open) ?? entry;

function groupByModule(entries) {
  const root = newGroup('', false);
  for (const entry of entries) {
    let group = root;
    for (const [label, call] of entry.levels) {
      const last = group.children.at(-1);
      if (last?.label !== label || last.call !== call) {
        group.children.push({...newGroup(label, true), call});
      }
      group = group.children.at(-1);
    }
    group.children.push(entry);
  }
  return root;
}

// Joins a module to its only submodule, cuts long runs into parts, and links children to parents.
function tidy(group) {
  while (group.isModule && group.children.length === 1 && isGroup(group.children[0])) {
    group.label += `.${group.children[0].label}`;
    group.children = group.children[0].children;
  }
  if (group.children.length > MOST_CHILDREN) {
    const all = group.children;
    const length = 20 ** Math.ceil(Math.log(all.length / MOST_CHILDREN) / Math.log(20));
    group.children = [];
    for (let i = 0; i < all.length; i += length) {
      group.children.push({...newGroup('', false), children: all.slice(i, i + length)});
    }
  }
  group.size = 0;
  for (const child of group.children) {
    child.parent = group;
    if (isGroup(child)) tidy(child);
    group.size += child.size;
  }
  group.first = group.children[0]?.first;
  group.last = group.children.at(-1)?.last;
  if (!group.isModule) group.label = `%${group.first?.index} to %${group.last?.index}`;
}

// A parameter goes in the innermost group that holds all its users. Other leaves stay outside
// the modules, because they were passed in.
function placeLeaf(leaf, root) {
  let around = leaf.users.length > 0 ? groupsAround(leaf.users[0]) : [root];
  for (const user of leaf.users) {
    const others = groupsAround(user);
    around = around.filter((group, depth) => others[depth] === group);
  }
  const outermostModule = around.findIndex((group) => group.isModule);
  if (!leaf.module && outermostModule >= 0) around.length = outermostModule;
  leaf.parent = around.at(-1);
  leaf.parent.children.unshift(leaf);
  for (const group of around) group.size += 1;
}

// Unfolds from the outside in while the picture stays small. Unless everything fits, a module of
// one operation stays folded: it says as much that way.
function unfoldSome(root) {
  let shown = root.children.length;
  for (const group of groupsInside(root)) {
    const wanted = group.first !== group.last || root.size <= MOST_SHOWN_AT_FIRST;
    const more = group.children.length - 1;
    group.open = group.parent.open && wanted && shown + more <= MOST_SHOWN_AT_FIRST;
    if (group.open) shown += more;
  }
}

// Every item gets its `parent`, its `size` in entries, and its `first` and `last` operation.
function buildGroups(entries) {
  for (const entry of entries) Object.assign(entry, {size: 1, first: entry, last: entry});
  const root = groupByModule(entries.filter((entry) => !entry.isLeaf));
  root.open = true;
  tidy(root);
  for (const leaf of entries.filter((entry) => entry.isLeaf).reverse()) placeLeaf(leaf, root);
  unfoldSome(root);
  return root;
}
