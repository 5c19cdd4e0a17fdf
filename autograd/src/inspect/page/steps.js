// Reads the tape, and steps through it. Step 0 is the overview; with n entries, steps 1 to n are
// the forward pass and the next n are the backward pass.
'use strict';

const tape = JSON.parse(byId('tape').textContent);
const {entries} = tape;
const lastStep = 2 * entries.length;
let step = 0;

entries.forEach((entry, index) => {
  Object.assign(entry, {index, name: entry.outputs[0].name, users: []});
  for (const output of entry.outputs) output.uses = 0;
  for (const input of entry.inputs) {
    input.source = entries[input.entry];
    if (!input.source) continue;
    input.source.users.push(entry);
    tensorOf(input).uses += 1;
  }
  // As for the anomaly guard, an infinity that was given, such as a mask, is no trouble.
  const isGiven = (input) => isNotFinite((input.source ? tensorOf(input) : input).value);
  const mayBeInfinite = tape.rules[entry.rule]?.fills || entry.inputs.some(isGiven);
  entry.hasBadValue = entry.outputs.some(
    ({value}) => value?.nans || (value?.infinities && !mayBeInfinite),
  );
  entry.hasBadGradient = entry.outputs.some(({gradient}) => isNotFinite(gradient));
});

const namesOnTape = new Set(
  entries.flatMap(({inputs, outputs}) => [...inputs, ...outputs].map(({name}) => name)),
);

const isBackward = (at = step) => at > entries.length;
const entryAt = (at) => entries[isBackward(at) ? lastStep - at : at - 1];
const stepOf = (entry, backward) => (backward ? lastStep - entry.index : entry.index + 1);
const goTo = (entry) => show(stepOf(entry, isBackward()));

const root = buildGroups(entries);
const graph = new Graph(root, entries, (item) => (isGroup(item) ? toggle(item) : goTo(item)));
const viewport = new Viewport(byId('view'), byId('graph'));

function show(wanted) {
  step = Math.max(0, Math.min(wanted, lastStep));
  const entry = entryAt(step);
  document.body.className = !entry ? '' : isBackward() ? 'in-backward' : 'in-forward';
  const place = graph.mark(entry, isBackward());
  if (place) viewport.reveal(place);

  const content = entry
    ? entryPanel(entry, tape.rules, isBackward(), {goTo, unfoldTo})
    : [byId('welcome').content.cloneNode(true)];
  if (tape.problem && (!entry || isBackward())) {
    content.unshift(html('p', 'problem', `Backward stopped early. ${tape.problem}`));
  }
  byId('panel').replaceChildren(...content);
  byId('panel').scrollTop = 0;
  byId('slider').value = step;
  byId('counter').textContent = `${step} / ${lastStep}`;
  byId('previous').disabled = step === 0;
  byId('next').disabled = step === lastStep;
  // A page that holds this one in a frame, such as the playground, may follow and set the step.
  if (parent !== window) parent.postMessage({step}, '*');
}

// Goes to the nearest step, in one direction, at which another box is active.
function stepOver(direction) {
  const boxAt = (at) => entryAt(at) && shownAs(entryAt(at));
  let at = step + direction;
  while (at > 0 && at < lastStep && boxAt(at) === boxAt(step) && isBackward(at) === isBackward()) {
    at += direction;
  }
  show(at);
}

function redraw() {
  viewport.setSize(graph.draw());
  viewport.reveal(graph.places.get(shownAs(entries[0])));
  show(step);
}

// The group stays where it was on the screen, as far as it can.
function toggle(group) {
  const before = viewport.onScreen(graph.places.get(group));
  group.open = !group.open;
  redraw();
  const place = graph.places.get(group);
  viewport.moveTo(place, before);
  place.element.focus({preventScroll: true});
}

function unfoldTo(entry) {
  for (const group of groupsAround(entry)) group.open = true;
  redraw();
}

function setAllOpen(open) {
  for (const group of groupsInside(root)) group.open = open;
  redraw();
}

// Offers the step that first makes a number that is not finite.
function offerTrouble() {
  const handsOnBad = (input) => input.source && isNotFinite(shareOf(input));
  const hasNan = ({outputs}) => outputs.some(({value}) => value?.nans);
  // An infinity may do no harm, so a NaN comes first.
  const forward = entries.find(hasNan);
  const backward = entries.findLast((entry) => entry.inputs.some(handsOnBad));
  const infinite = entries.find((entry) => entry.hasBadValue);
  const [text, at] = forward
    ? ['First NaN', stepOf(forward, false)]
    : backward
      ? ['First gradient that is not finite', stepOf(backward, true)]
      : infinite
        ? ['First infinity', stepOf(infinite, false)]
        : [];
  if (!text) return;
  Object.assign(byId('trouble'), {
    hidden: false,
    textContent: `${text}: %${entryAt(at).index}`,
    onclick: () => show(at),
  });
}

function listen() {
  const zoomIn = () => viewport.zoom(viewport.scale * 1.25);
  const zoomOut = () => viewport.zoom(viewport.scale / 1.25);
  const clicks = {
    restart: () => show(0),
    previous: () => show(step - 1),
    next: () => show(step + 1),
    'to-forward': () => show(1),
    'to-backward': () => show(entries.length + 1),
    'fold-all': () => setAllOpen(false),
    'unfold-all': () => setAllOpen(true),
    'zoom-in': zoomIn,
    'zoom-out': zoomOut,
    'zoom-fit': () => viewport.fit(),
  };
  for (const [id, onclick] of Object.entries(clicks)) byId(id).onclick = onclick;
  byId('slider').max = lastStep;
  byId('slider').oninput = () => show(byId('slider').valueAsNumber);

  const keys = {
    ArrowRight: ({shiftKey}) => (shiftKey ? stepOver(1) : show(step + 1)),
    ArrowLeft: ({shiftKey}) => (shiftKey ? stepOver(-1) : show(step - 1)),
    Home: () => show(0),
    End: () => show(lastStep),
    '+': zoomIn,
    '=': zoomIn,
    '-': zoomOut,
    0: () => viewport.fit(),
  };
  document.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key](event);
  });
  new ResizeObserver(() => {
    viewport.setSize({width: viewport.width, height: viewport.height});
    viewport.reveal(graph.places.get(shownAs(entryAt(step) ?? entries[0])));
  }).observe(byId('view'), {box: 'border-box'});
  addEventListener('message', ({source, data}) => {
    if (source === parent && parent !== window && Number.isInteger(data?.step)) show(data.step);
  });
  matchMedia('(prefers-color-scheme: dark)').onchange = () => show(step);
}

if (entries.length === 0) {
  for (const control of document.querySelectorAll('button, input')) control.disabled = true;
  byId('panel').replaceChildren(
    html('h2', '', 'The tape is empty'),
    html('p', '', 'The tensor does not require grad, so nothing was recorded.'),
  );
} else {
  const {name, operation} = entries.at(-1);
  document.title = byId('title').textContent = `Tape of ${shortened(name || operation)}`;
  const saved = `${formatBytes(tape.savedBytes)} saved for backward`;
  byId('totals').textContent = `${counted(entries.length, 'entry', 'entries')}, ${saved}`;
  byId('fold-all').parentElement.hidden = !root.children.some(isGroup);
  offerTrouble();
  listen();
  redraw();
}
