// Lists what is wrong with the picture that is shown, from its SVG and from the tape.
(() => {
  const faults = [];
  const boxes = [...graph.places]
    .filter(([item]) => !item.open)
    .map(([item, {element}]) => {
      const {e: x, f: y} = element.transform.baseVal[0].matrix;
      const {width, height} = [...element.querySelectorAll('rect')].at(-1).getBBox();
      if (element.querySelector('.name').getBBox().width > width)
        faults.push('text outside its box');
      return {item, x, y, right: x + width, bottom: y + height};
    });
  const holds = (box, {x, y}, slack) =>
    x > box.x - slack && x < box.right + slack && y > box.y - slack && y < box.bottom + slack;

  boxes.forEach((a, i) => {
    const meets = (b) => a.x < b.right && b.x < a.right && a.y < b.bottom && b.y < a.bottom;
    if (boxes.slice(0, i).some(meets)) faults.push(`${titleOf(a.item)} overlaps another box`);
  });

  // Follow each piece of each wire. Every input must be joined to its source without a gap.
  for (const box of boxes) {
    const d = graph.places.get(box.item).wire?.firstChild.getAttribute('d') ?? '';
    const pieces = d
      .split('M')
      .slice(1)
      .map((piece) => {
        const path = svg('path', {d: `M${piece}`});
        const length = path.getTotalLength();
        return Array.from({length: 9}, (_, i) => path.getPointAtLength((length * i) / 8));
      });
    if (pieces.flat().some((point) => boxes.some((other) => holds(other, point, -1)))) {
      faults.push(`the wire from ${titleOf(box.item)} runs through a box`);
    }
    const reached = new Set(pieces.filter(([start]) => holds(box, start, 1)));
    for (const piece of reached) {
      const {x, y} = piece.at(-1);
      for (const next of pieces)
        if (Math.hypot(next[0].x - x, next[0].y - y) < 1) reached.add(next);
    }
    const users = entries
      .filter((entry) => shownAs(entry) === box.item)
      .flatMap(({users}) => users);
    for (const user of boxes.filter(
      ({item}) => item !== box.item && users.map(shownAs).includes(item),
    )) {
      if (![...reached].some((piece) => holds(user, piece.at(-1), 6))) {
        faults.push(`no wire from ${titleOf(box.item)} to ${titleOf(user.item)}`);
      }
    }
  }
  return faults;
})();
