// Zooming, and moving about in the graph.
'use strict';

const VIEW_MARGIN = 16;
const LEGIBLE_SCALE = 0.75;

class Viewport {
  constructor(view, picture) {
    Object.assign(this, {view, picture, scale: 1, isZoomed: false});
    view.addEventListener(
      'wheel',
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(this.scale * Math.exp(-Math.max(-25, Math.min(event.deltaY, 25)) / 100));
      },
      {passive: false},
    );

    // A drag moves the graph, and is then no click.
    let dragged = 0;
    picture.addEventListener('mousedown', () => (dragged = 0));
    picture.addEventListener('mousemove', ({buttons, movementX, movementY}) => {
      if (buttons !== 1) return;
      dragged += Math.hypot(movementX, movementY);
      view.scrollBy(-movementX, -movementY);
    });
    picture.addEventListener('click', (event) => dragged > 4 && event.stopPropagation(), true);
  }

  // Unless the reader has chosen a scale, it is the best fit that is still legible.
  setSize({width, height}) {
    Object.assign(this, {width, height});
    this.picture.setAttribute('viewBox', `0 0 ${width} ${height}`);
    this.setScale(this.isZoomed ? this.scale : Math.max(this.fittingScale(), LEGIBLE_SCALE));
  }

  setScale(scale) {
    this.scale = scale;
    this.picture.setAttribute('width', this.width * scale);
    this.picture.setAttribute('height', this.height * scale);
  }

  fittingScale() {
    const across = (this.view.offsetWidth - VIEW_MARGIN) / this.width;
    const down = (this.view.offsetHeight - VIEW_MARGIN) / this.height;
    return Math.min(across, down, 1.5);
  }

  fit() {
    this.isZoomed = false;
    this.setScale(this.fittingScale());
  }

  // Where the middle of a place's top edge is in the window.
  onScreen({x, y, width}) {
    const picture = this.picture.getBoundingClientRect();
    return [picture.x + (x + width / 2) * this.scale, picture.y + y * this.scale];
  }

  moveTo(place, [x, y]) {
    const [nowX, nowY] = this.onScreen(place);
    this.view.scrollBy(nowX - x, nowY - y);
  }

  // Keeps the middle of the view where it is.
  zoom(scale) {
    const view = this.view.getBoundingClientRect();
    const picture = this.picture.getBoundingClientRect();
    const x = (view.x + view.width / 2 - picture.x) / this.scale;
    const y = (view.y + view.height / 2 - picture.y) / this.scale;
    this.isZoomed = true;
    this.setScale(Math.max(0.02, Math.min(scale, 4)));
    this.view.scrollTo(x * this.scale - view.width / 2, y * this.scale - view.height / 2);
  }

  // Scrolls just enough to show a place with some room around it, or else its top left corner.
  reveal({x, y, width, height}) {
    const along = (scrolled, room, start, length) => {
      const margin = Math.min(120, room / 4);
      const [low, high] = [start * this.scale - margin, (start + length) * this.scale + margin];
      return Math.min(low, Math.max(scrolled, high - room));
    };
    const {scrollLeft, scrollTop, clientWidth, clientHeight} = this.view;
    this.view.scrollTo(
      along(scrollLeft, clientWidth, x, width),
      along(scrollTop, clientHeight, y, height),
    );
  }
}
