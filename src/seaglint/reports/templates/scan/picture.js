// The analysed pixels are stored as the radar saw them. They are placed here, through the geolocation grid.
const [NO_DATA, SEA, LAND, NOT_ANALYSED] = [0, 1, 2, 3];
const LATTICE_PX = 16, SEA_GREY = 165, KEPT_BLOCKS = 120;

function pixelsOf(width, height, draw) {
  const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  draw(pen);
  return pen.getImageData(0, 0, width, height).data;
}

function loadImage(src) {
  return new Promise((resolve) => {
    const image = Object.assign(new Image(), { onload: () => resolve(image), onerror: () => resolve(null), src });
  });
}

// A scene's stored picture. `address` gives the URL of a block, or nothing where a page left it out.
class Blocks {
  constructor(layout, address) {
    Object.assign(this, { layout, address, images: new Map() });
    this.mask = loadImage(layout.mask).then((image) => ({
      width: image.width,
      codes: pixelsOf(image.width, image.height, (pen) => pen.drawImage(image, 0, 0)),
    }));
  }

  async draw(pen, level, row, column) {
    const { block_px: side, levels } = this.layout;
    for (let up = 0; level + up < levels; up++) {
      const image = await this.image(`${level + up}/${row >> up}_${column >> up}`);
      if (!image) continue;
      const part = side >> up, [top, left] = [row, column].map((index) => (index % 2 ** up) * part);
      return pen.drawImage(image, left, top, part, part, column * side, row * side, side, side);
    }
  }

  image(name) {
    if (!this.images.has(name)) {
      const url = this.address(name);
      if (this.images.size > KEPT_BLOCKS) this.images.delete(this.images.keys().next().value);
      this.images.set(name, url && loadImage(url));
    }
    return this.images.get(name);
  }

  // RGBA values of a window of one level.
  async window(level, left, top, width, height) {
    const side = this.layout.block_px, drawn = [];
    const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    pen.translate(-left, -top);
    for (let row = Math.floor(top / side); row * side < top + height; row++) {
      for (let column = Math.floor(left / side); column * side < left + width; column++) {
        drawn.push(this.draw(pen, level, row, column));
      }
    }
    await Promise.all(drawn);
    return pen.getImageData(0, 0, width, height).data;
  }
}

function bracket(nodes, at) {
  const next = nodes.findIndex((node) => node > at), low = next < 0 ? nodes.length - 2 : Math.max(next - 1, 0);
  return [low, (at - nodes[low]) / (nodes[low + 1] - nodes[low])];
}

class Picture {
  constructor(blocks, plane) {
    const { lon, lat, height, width } = blocks.layout, shares = [...Array(17).keys()].map((step) => step / 16);
    Object.assign(this, { blocks, layout: blocks.layout, nodes: lon.map((one, i) => plane.project([one, lat[i]])) });
    const edge = shares.flatMap((share) => [[share, 0], [share, 1], [0, share], [1, share]]);
    this.box = boxOf(edge.map(([down, across]) => this.place(down * height, across * width)));
  }

  place(row, column) {
    const { rows, columns } = this.layout, [i, u] = bracket(rows, row), [j, v] = bracket(columns, column);
    const [a, b, c, d] = [0, 1, columns.length, columns.length + 1].map((n) => this.nodes[i * columns.length + j + n]);
    return [0, 1].map((k) => (a[k] * (1 - v) + b[k] * v) * (1 - u) + (c[k] * (1 - v) + d[k] * v) * u);
  }

  // The row and column of a point, by Newton's method.
  locate(x, y) {
    let [row, column] = [this.layout.height / 2, this.layout.width / 2];
    for (let step = 0; step < 12; step++) {
      const [x0, y0] = this.place(row, column), [dx, dy] = [x - x0, y - y0];
      if (Math.hypot(dx, dy) < this.layout.pixel_m / 50) return [row, column];
      const [x1, y1] = this.place(row + 1, column), [x2, y2] = this.place(row, column + 1);
      const [a, b, c, d] = [x1 - x0, x2 - x0, y1 - y0, y2 - y0], area = a * d - b * c;
      [row, column] = [row + (dx * d - dy * b) / area, column + (dy * a - dx * c) / area];
    }
    return [NaN, NaN];
  }

  // The grey and the mask's code of each pixel of a view, whose corner is at `west` and `north`.
  async sample(west, north, pixelM, width, height, reduce = pixelM / this.layout.pixel_m) {
    const { layout } = this, across = Math.ceil(width / LATTICE_PX) + 1, step = LATTICE_PX * pixelM;
    const lattice = Array.from({ length: across * (Math.ceil(height / LATTICE_PX) + 1) }, (_, index) =>
      this.locate(west + (index % across) * step, north - Math.floor(index / across) * step));
    const level = Math.min(Math.max(Math.floor(Math.log2(reduce) + 0.3), 0), layout.levels - 1), scale = 2 ** -level;
    const [first, firstColumn, last, lastColumn] = boxOf(lattice.filter(([row]) => !Number.isNaN(row)));
    const [top, left] = [first, firstColumn].map((at) => Math.max(Math.floor(at * scale) - 1, 0));
    const rows = Math.ceil(Math.min(last * scale + 2, layout.height * scale)) - top;
    const columns = Math.ceil(Math.min(lastColumn * scale + 2, layout.width * scale)) - left;
    const view = { width, height, greys: new Uint8Array(width * height), codes: new Uint8Array(width * height) };
    if (!(rows > 0 && columns > 0)) return view;
    const [source, mask] = await Promise.all([this.blocks.window(level, left, top, columns, rows), this.blocks.mask]);
    const [cellRows, cellColumns] = layout.cell, { greys, codes } = view;
    for (let y = 0; y < height; y++) {
      const u = ((y % LATTICE_PX) + 0.5) / LATTICE_PX, above = Math.floor(y / LATTICE_PX) * across;
      const line = lattice.slice(above, above + across).map(([row, column], index) => {
        const below = lattice[above + across + index];
        return [row + (below[0] - row) * u, column + (below[1] - column) * u];
      });
      for (let x = 0; x < width; x++) {
        const node = (x / LATTICE_PX) | 0, a = line[node], b = line[node + 1], v = (x + 0.5) / LATTICE_PX - node;
        const row = a[0] + (b[0] - a[0]) * v, column = a[1] + (b[1] - a[1]) * v;
        if (!(row >= 0 && column >= 0 && row < layout.height && column < layout.width)) continue;
        codes[y * width + x] = mask.codes[4 * (((row / cellRows) | 0) * mask.width + ((column / cellColumns) | 0))];
        const r = Math.max(row * scale - top - 0.5, 0), c = Math.max(column * scale - left - 0.5, 0);
        const i = r | 0, j = c | 0, p = r - i, q = c - j, at = 4 * (i * columns + j);
        const right = j + 1 < columns ? 4 : 0, down = i + 1 < rows ? 4 * columns : 0;
        greys[y * width + x] = 0.5 + (source[at] * (1 - q) + source[at + right] * q) * (1 - p)
          + (source[at + down] * (1 - q) + source[at + down + right] * q) * p;
      }
    }
    return view;
  }

  // A stretch that shows the sea in a box, seen `sidePx` wide, and leaves room below it for what is dark.
  async stretchFor([west, south, east, north], sidePx) {
    const side = Math.max(east - west, north - south), pixelM = side / 96;
    const size = [east - west, north - south].map((length) => Math.ceil(length / pixelM));
    const { greys, codes } = await this.sample(west, north, pixelM, ...size, side / sidePx / this.layout.pixel_m);
    const sea = greys.filter((_, index) => codes[index] === SEA || codes[index] === NOT_ANALYSED).sort();
    // The sea is taken high among the greys, since a wide slick fills most of its box.
    const [darkest, middle, upper] = [0.003, 0.85, 0.97].map((share) => sea[Math.floor(share * sea.length)]);
    if (!sea.length) return { middle: 128, gain: 2 };
    return { middle, gain: (SEA_GREY - 10) / Math.max(middle - darkest, 2.5 * (upper - middle), 16) };
  }
}

function shade(canvas, { width, height, greys, codes }, { middle, gain }, contrast = 1, brightness = 0) {
  const tints = [null, (g) => [g, g, g], (g) => [96 + g / 3, 88 + g / 3, 64 + g / 3], (g) => [0.75 * g + 10, 0.8 * g + 16, 0.7 * g + 76]];
  const table = new Uint8ClampedArray(4 * 256 * tints.length);
  for (let value = 0; value < 256; value++) {
    const grey = Math.min(Math.max(SEA_GREY + brightness + (value - middle) * gain * contrast, 0), 255);
    tints.forEach((tint, code) => tint && table.set([...tint(grey), 255], 4 * (256 * code + value)));
  }
  const image = new ImageData(width, height), out = new Uint32Array(image.data.buffer), colours = new Uint32Array(table.buffer);
  for (let index = 0; index < out.length; index++) out[index] = colours[256 * codes[index] + greys[index]];
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
}
