// The panel beside the graph: one entry, its rule, and its values and gradients.
'use strict';

const MOST_TENSORS = 12;

// The result of an entry that an input is, or else the constant itself.
const tensorOf = (input) => input.source?.outputs[input.output] ?? input;

function ruleOf(entry, rules) {
  if (entry.isLeaf) {
    return {
      inputs: '',
      forward: 'y is given, not computed',
      backward: 'y.grad() += ∇y',
      note: 'A leaf is where backward ends. This page has left .grad() as it was.',
    };
  }
  if (entry.rule) return rules[entry.rule];
  return {
    inputs: '',
    forward: 'y = {}::forward(inputs)',
    backward: '∇inputs = {}::backward(∇y)',
    note: 'This Function brings its own derivative. gradcheck can test it.',
  };
}

// Inside its module, a parameter needs only the rest of its name.
const localName = (name, {module}) =>
  shortened(module && name.startsWith(`${module}.`) ? name.slice(module.length + 1) : name, 20);

// A tensor's name as `user` sees it, or else its place on the tape.
function labelOf(entry, number, user = entry) {
  const {name} = entry.outputs[number];
  const place = `%${entry.index}${entry.outputs.length > 1 ? `.${number}` : ''}`;
  // After y += 1, the name is the result's.
  const isTaken = user !== entry && user.outputs.some((output) => output.name === name);
  return name && !isTaken ? localName(name, user) : place;
}

const scalarOf = ({shape}, digest) =>
  shape?.length === 0 && digest ? elementsOf(digest)[0].text : undefined;
// The text of a constant that is one number and has no name.
const numberOf = (input) =>
  !input.source && (input.name === 'const' || !Number.isNaN(parseNumber(input.name)))
    ? scalarOf(input, input.value)
    : undefined;
const shareOf = (input) => (tensorOf(input).uses > 1 ? input.share : tensorOf(input).gradient);

// Any other constant with no name keeps the rule's letter.
function inputLabel(input, user) {
  if (input.source) return labelOf(input.source, input.output, user);
  return numberOf(input) ?? (input.name === 'const' ? undefined : localName(input.name, user));
}

// What each letter of the rule stands for in this entry.
function termsOf(entry, rule) {
  const roles = rule.inputs.split(' ');
  const [names, numbers] = [new Map(), new Map()];
  for (const input of entry.inputs) {
    const [role, tensor] = [roles[input.position], tensorOf(input)];
    if (!role) continue;
    if (inputLabel(input, entry)) names.set(role, inputLabel(input, entry));
    numbers.set(role, scalarOf(tensor, tensor.value));
    numbers.set(`∇${role}`, input.source && scalarOf(tensor, shareOf(input)));
  }
  if (entry.outputs.length === 1) {
    const [output] = entry.outputs;
    names.set('y', labelOf(entry, 0));
    numbers.set('y', scalarOf(output, output.value)).set('∇y', scalarOf(output, output.gradient));
  }
  const formulas = `${rule.inputs} ${rule.forward} ${rule.backward}`;
  return {text: new RuleText(formulas, names, namesOnTape), numbers};
}

// The lines of one pass. One about an input that needs no gradient is faint.
function formulaLines(entry, rule, {text, numbers}, pass, isNow) {
  const roles = rule.inputs.split(' ');
  const inputNamed = (role) => entry.inputs.find(({position}) => roles[position] === role);
  const called = (piece) => text.named(piece);
  return rule[pass].split('\n').flatMap((line) => {
    const role = /^∇([^ []+)/.exec(line)?.[1];
    const input = inputNamed(role);
    if (roles.includes(role) && (!input || numberOf(input))) return [];
    // A tensor that was used several times gets the sum of their shares.
    const isShare = input?.source && tensorOf(input).uses > 1 && !line.includes(', then');
    const shown = (isShare ? line.replace(' = ', ' += ') : line)
      .split('{}')
      .map(called)
      .join(entry.operation.replace(/_$/, ''));
    if (input && !input.source) return html('div', 'math', shown, html('small', '', 'not needed'));
    const worked = isNow && rule.isElementwise && RuleText.worked(line, numbers);
    return html('div', 'math', shown, worked && html('span', 'worked', ` ${worked}`));
  });
}

function ruleNotes(entry, rule, text) {
  const tracked = entry.inputs.filter(({source}) => source).map(tensorOf);
  const shape = formatShape(entry.outputs[0].shape);
  return [
    text.named(rule.note),
    rule.isElementwise &&
      tracked.some((tensor) => formatShape(tensor.shape) !== shape) &&
      'An input was broadcast, so its gradient is summed over the copies.',
    tracked.some(({dtype}) => dtype.startsWith('complex')) &&
      text.named('For complex numbers, what multiplies ∇y is conjugated.'),
  ]
    .filter(Boolean)
    .join(' ');
}

function ruleCard(entry, rule, terms, isBackward) {
  const row = (pass, isNow) =>
    html(
      'div',
      `pass ${pass}${isNow ? ' now' : ''}`,
      html('span', 'label', pass),
      html('div', '', formulaLines(entry, rule, terms, pass, isNow)),
    );
  const saved = entry.saved.map(({label, bytes}) => `${label} (${formatBytes(bytes)})`).join(', ');
  const notes = ruleNotes(entry, rule, terms.text);
  return html(
    'section',
    'rule',
    row('forward', !isBackward),
    row('backward', isBackward),
    !entry.isLeaf &&
      html(
        'div',
        'pass saved',
        html('span', 'label', 'saved'),
        html('div', '', entry.isFreed ? 'freed by backward' : saved || 'nothing'),
      ),
    notes && html('p', 'note', notes),
  );
}

function tensorCard(role, description, tensor, figures) {
  const type = tensor.shape && `${tensor.dtype} ${formatShape(tensor.shape)}`;
  return html(
    'section',
    'tensor',
    html('h3', '', html('span', 'math role', role), description, html('span', 'type', type)),
    html('div', 'figures', figures),
  );
}

const valueFigure = (tensor) =>
  tensorFigure('value', tensor, tensor.value, 'value', 'not kept: see KeepValuesGuard');
const gradientFigure = (caption, tensor, digest) =>
  tensorFigure(caption, tensor, digest, 'gradient', 'none arrives');

// The whole of a name that its label cuts short.
const longName = ({name}) => (name === shortened(name, 20) ? '' : name);

function outputCard(entry, output, number, isBackward) {
  const role = labelOf(entry, number);
  const origin =
    output.uses > 1
      ? `the sum of ${output.uses} shares`
      : entry.users.length > 0
        ? `from %${entry.users[0].index}`
        : 'where backward starts';
  const caption = `∇${role}` + (entry.outputs.length > 1 && output.uses < 2 ? '' : `, ${origin}`);
  return tensorCard(
    role,
    html('span', 'name', longName(output) || (entry.isLeaf ? 'leaf' : 'result')),
    output,
    [valueFigure(output), isBackward && gradientFigure(caption, output, output.gradient)],
  );
}

function inputCard(input, role, isBackward, goTo) {
  const {source} = input;
  const tensor = tensorOf(input);
  if (!source) {
    const name = longName(input) ? `${input.name}, a constant` : 'a constant';
    return tensorCard(
      role,
      html('span', 'name', name),
      tensor,
      numberOf(input) ? [] : [valueFigure(tensor)],
    );
  }
  const link = linkButton(
    longName(tensor) || (tensor.name ? `%${source.index} ` : '') + source.operation,
    () => goTo(source),
  );
  const gradient =
    tensor.uses > 1
      ? gradientFigure(`∇${role}, one of ${tensor.uses} shares`, tensor, input.share)
      : gradientFigure(`∇${role}, handed on`, tensor, tensor.gradient);
  return tensorCard(role, link, tensor, [valueFigure(tensor), isBackward && gradient]);
}

// The first few of many cards, and a button for the rest.
function someCards(things, card) {
  const cards = things.map((thing, i) => () => card(thing, i));
  const from = (start) => {
    const rest = cards.length - start - MOST_TENSORS;
    const more = linkButton(`${rest} more…`, () => more.replaceWith(...from(start + MOST_TENSORS)));
    return [
      ...cards.slice(start, start + MOST_TENSORS).map((make) => make()),
      ...(rest > 0 ? [more] : []),
    ];
  };
  return from(0);
}

// Tensors come in the order in which the pass meets them.
function entryPanel(entry, rules, isBackward, {goTo, unfoldTo}) {
  const rule = ruleOf(entry, rules);
  const roles = rule.inputs.split(' ');
  const terms = termsOf(entry, rule);
  const inputs = someCards(entry.inputs, (input, i) =>
    inputCard(
      input,
      inputLabel(input, entry) ?? terms.text.named(roles[input.position] || `input ${i}`),
      isBackward,
      goTo,
    ),
  );
  const outputs = someCards(entry.outputs, (output, i) => outputCard(entry, output, i, isBackward));
  const pass = isBackward ? 'backward' : 'forward';
  return [
    html(
      'h2',
      '',
      html('span', `badge ${pass}`, pass),
      html('span', 'index', `%${entry.index}`),
      html('span', 'name', (entry.isLeaf && entry.name) || entry.operation),
    ),
    html(
      'p',
      'module',
      entry.module && html('span', 'name', `in ${entry.module}`),
      shownAs(entry) !== entry && linkButton('show in the graph', () => unfoldTo(entry)),
    ),
    ruleCard(entry, rule, terms, isBackward),
    ...(isBackward ? [...outputs, ...inputs] : [...inputs, ...outputs]),
  ];
}
