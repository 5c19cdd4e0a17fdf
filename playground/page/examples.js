// The course links to these as #example=NAME.
'use strict';

/* exported EXAMPLES */

/** @type {Map<string, {title: string, code: string}>} */
const EXAMPLES = new Map(
  [
    [
      'neuron',
      'One neuron',
      `x = 2
w = -1.5
b = 4
target = 1
y = tanh(w * x + b)
loss = (y - target) ** 2`,
    ],
    [
      'loss',
      'A loss',
      `weight = 1
kilos = tensor([0, 1, 1, 1, 1, 2, 2, 2], requires_grad=False)
prices = 3 * kilos
errors = weight * kilos - prices
loss = errors.square().mean()`,
    ],
    [
      'views',
      'Views',
      `a = arange(6).view(2, 3)
b = a.t()
column = a[:, 2]
loss = b[0].sum() + 10 * column.sum()`,
    ],
    [
      'squares',
      'A value that is used twice',
      `x = 3
y = x * x
z = y * y
loss = z + x`,
    ],
    [
      'broadcasting',
      'Broadcasting',
      `column = [[1], [2]]
row = [10, 20, 30]
table = column * row
loss = table.sum()`,
    ],
    [
      'shapes',
      'A mistake of shapes',
      `target = tensor([1, 5], requires_grad=False)
prediction = [[1], [5]]
error = prediction - target  # try prediction.squeeze(1)
loss = error.square().mean()`,
    ],
    [
      'in_place',
      'A write in place',
      `x = [1, 4]
y = sqrt(x)  # try log(x)
y += 1
loss = y.sum()`,
    ],
    [
      'newton',
      "Newton's square root",
      `x = 4
y = (x + 1) / 2
y = (y + x / y) / 2
y = (y + x / y) / 2  # try y = sqrt(x)`,
    ],
    [
      'overflow',
      'An overflow',
      `level = 100  # try 0
scores = level + [0, 1]
powers = exp(scores)
log_p = log(powers / powers.sum())
loss = -log_p[0]`,
    ],
    [
      'norm',
      'Normalisation',
      `x = [1, 2, 6]
centred = x - x.mean()
y = centred * rsqrt(centred.square().mean() + 1e-5)
first = y[0]`,
    ],
    [
      'attention',
      'Attention',
      `sureness = 1
keys = [[1, 0], [0, 1]]
values = [[10], [20]]
query = [[1, 0]]
weights = softmax(sureness * query @ keys.T, dim=1)
answer = weights @ values`,
    ],
    [
      'layer',
      'A layer and its loss',
      `x = randn(4, 3)
W = randn(3, 2)
b = zeros(2)
scores = x @ W + b
loss = cross_entropy(scores, [0, 1, 1, 0])`,
    ],
    [
      'convolution',
      'A convolution',
      `r = arange(-12, 12).detach().square()
image = tensor(where(r + r.view(24, 1) < 64, 1, 0), requires_grad=True)
filters = randn(8, 1, 3, 3)
features = relu(conv2d(image.view(1, 1, 24, 24), filters))
loss = max_pool2d(features, 2).square().mean()`,
    ],
  ].map(([name, title, code]) => [name, {title, code}]),
);
