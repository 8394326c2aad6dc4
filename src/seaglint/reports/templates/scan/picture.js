// The analysed pixels, placed on a page's plane through a grid of their positions.
const plain = (g) => [g, g, g], blue = (g) => [0.75 * g + 10, 0.8 * g + 16, 0.7 * g + 76];
// What each code of the mask means, and how it tints a grey. `gap` says why it was not analysed.
const SURFACES = [
  { gap: "the scene has no data here" },
  { gap: "land", name: "land", tint: (g) => [96 + g / 3, 88 + g / 3, 64 + g / 3] },
  { gap: "too near land", name: "too near land", tint: (g) => [0.6 * g + 70, 0.55 * g + 45, 0.4 * g + 10] },
  { gap: "outside the area that was asked for", name: "outside the area", tint: (g) => [0.35 * g + 30, 0.35 * g + 50, 0.35 * g + 60], sea: true },
  { gap: "too narrow, between land or no-data", name: "too narrow", tint: blue, sea: true },
  { gap: "too dark", name: "too dark", tint: blue, sea: true },
  { hides: "too calm to show oil", name: "too calm for oil", tint: (g) => [0.7 * g, 0.85 * g + 26, 0.75 * g + 12], sea: true },
  { hides: "too rough to show oil", name: "too rough for oil", tint: (g) => [0.9 * g + 26, 0.75 * g, 0.85 * g + 26], sea: true },
  { tint: plain, sea: true },
  { tint: () => [74, 20, 28] },
];
const MISSING = SURFACES.length - 1;
const LATTICE_PX = 16, SEA_GREY = 165, KEPT_BLOCKS = 80, KEPT_TILES = 48;

const scratch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

// The greys of a part of an image, enlarged `times`.
function greysOf(image, left, top, width, height, times = 1) {
  Object.assign(scratch.canvas, { width, height });
  scratch.drawImage(image, left, top, width / times, height / times, 0, 0, width, height);
  const colours = scratch.getImageData(0, 0, width, height).data, greys = new Uint8Array(width * height);
  for (let index = 0; index < greys.length; index++) greys[index] = colours[4 * index];
  return greys;
}

function loadImage(src) {
  return new Promise((resolve) => {
    const image = Object.assign(new Image(), { onload: () => resolve(image), onerror: () => resolve(null), src });
  });
}

// Makes a promise once for each key, and forgets the oldest beyond `most`. What came out incomplete is made again.
function remembering(most, make) {
  const made = new Map();
  return (...key) => {
    const name = String(key), promise = made.get(name) ?? make(...key);
    made.set(name, promise);
    promise.then((value) => (!value || value.missing) && made.get(name) === promise && made.delete(name));
    if (made.size > most) made.delete(made.keys().next().value);
    return promise;
  };
}

// A scene's stored picture. `address` gives the URL of a block, or nothing where a page left it out.
class Blocks {
  constructor(layout, address) {
    Object.assign(this, { layout, address, block: remembering(KEPT_BLOCKS, this.read.bind(this)) });
    this.mask = loadImage(layout.mask).then((image) => ({ width: image.width, codes: greysOf(image, 0, 0, image.width, image.height) }));
  }

  // Gives nothing if the block could not be loaded.
  async read(level, row, column) {
    const { block_px: side, levels } = this.layout;
    if (levels[level] && (row * side >= levels[level][0] || column * side >= levels[level][1])) return new Uint8Array(side * side);
    for (let up = 0; level + up < levels.length; up++) {
      const url = this.address(`${level + up}/${row >> up}_${column >> up}`), image = url && (await loadImage(url));
      const [top, left] = [row, column].map((index) => (index % 2 ** up) * (side >> up));
      if (url) return image && greysOf(image, left, top, side, side, 2 ** up);
    }
  }

  async window(level, left, top, width, height) {
    const side = this.layout.block_px, greys = new Uint8Array(width * height), copies = [];
    let missing = false;
    const copy = async (row, column) => {
      const block = await this.block(level, row, column), x = Math.max(left, column * side);
      if (!block) return (missing = true);
      const length = Math.min(left + width, (column + 1) * side) - x;
      for (let y = Math.max(top, row * side); y < Math.min(top + height, (row + 1) * side); y++) {
        const start = (y % side) * side + (x % side);
        greys.set(block.subarray(start, start + length), (y - top) * width + x - left);
      }
    };
    for (let row = Math.floor(top / side); row * side < top + height; row++) {
      for (let column = Math.floor(left / side); column * side < left + width; column++) copies.push(copy(row, column));
    }
    await Promise.all(copies);
    return missing ? null : greys;
  }
}

function bracket(nodes, at) {
  const next = nodes.findIndex((node) => node > at), low = next < 0 ? nodes.length - 2 : Math.max(next - 1, 0);
  return [low, (at - nodes[low]) / (nodes[low + 1] - nodes[low])];
}

// Fills a view, between the nodes of a lattice that has `across` pairs of row and column to a line.
function resample({ width, height, greys, codes }, lattice, across, { source, top, left, rows, columns, scale }, mask, layout) {
  const [down, right] = layout.cell.map((side) => 1 / side), line = new Float64Array(2 * across);
  const { height: lastRow, width: lastColumn } = layout, { codes: cells, width: cellsAcross } = mask;
  for (let y = 0; y < height; y++) {
    const u = ((y % LATTICE_PX) + 0.5) / LATTICE_PX, above = Math.floor(y / LATTICE_PX) * line.length;
    for (let k = 0; k < line.length; k++) line[k] = lattice[above + k] * (1 - u) + lattice[above + line.length + k] * u;
    for (let x = 0; x < width; x++) {
      const node = 2 * ((x / LATTICE_PX) | 0), v = ((x % LATTICE_PX) + 0.5) / LATTICE_PX;
      const row = line[node] * (1 - v) + line[node + 2] * v, column = line[node + 1] * (1 - v) + line[node + 3] * v;
      if (!(row >= 0 && column >= 0 && row < lastRow && column < lastColumn)) continue;
      codes[y * width + x] = cells[((row * down) | 0) * cellsAcross + ((column * right) | 0)];
      const r = Math.max(row * scale - top - 0.5, 0), c = Math.max(column * scale - left - 0.5, 0);
      const i = r | 0, j = c | 0, p = r - i, q = c - j, at = i * columns + j;
      const next = j + 1 < columns ? 1 : 0, below = i + 1 < rows ? at + columns : at;
      greys[y * width + x] = 0.5 + (source[at] * (1 - q) + source[at + next] * q) * (1 - p) + (source[below] * (1 - q) + source[below + next] * q) * p;
    }
  }
}

class Picture {
  constructor(blocks, plane) {
    const { lon, lat, height, width } = blocks.layout, shares = [...Array(17).keys()].map((step) => step / 16);
    Object.assign(this, { blocks, layout: blocks.layout, nodes: lon.map((one, i) => plane.project([one, lat[i]])) });
    this.tile = remembering(KEPT_TILES, (west, north, metres, side) => this.sample(west, north, metres / side, side, side));
    this.stretchFor = remembering(4, this.measureStretch.bind(this));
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

  // One of SURFACES.
  async surfaceAt([x, y]) {
    const { codes, width } = await this.blocks.mask, { cell, height: rows, width: columns } = this.layout, [row, column] = this.locate(x, y);
    const inside = row >= 0 && column >= 0 && row < rows && column < columns;
    return SURFACES[inside ? codes[Math.floor(row / cell[0]) * width + Math.floor(column / cell[1])] : 0];
  }

  // The grey and the mask's code of each pixel of a view, whose corner is at `west` and `north`.
  async sample(west, north, pixelM, width, height, reduce = pixelM / this.layout.pixel_m) {
    const { layout } = this, across = Math.ceil(width / LATTICE_PX) + 1, step = LATTICE_PX * pixelM;
    const lattice = Array.from({ length: across * (Math.ceil(height / LATTICE_PX) + 1) }, (_, index) =>
      this.locate(west + (index % across) * step, north - Math.floor(index / across) * step));
    const level = Math.max(Math.min(Math.floor(Math.log2(reduce) + 0.3), layout.levels.length - 1), 0), scale = 2 ** -level;
    const [first, firstColumn, last, lastColumn] = boxOf(lattice.filter(([row]) => !Number.isNaN(row)));
    const [top, left] = [first, firstColumn].map((at) => Math.max(Math.floor(at * scale) - 1, 0));
    const rows = Math.ceil(Math.min(last * scale + 2, layout.height * scale)) - top;
    const columns = Math.ceil(Math.min(lastColumn * scale + 2, layout.width * scale)) - left;
    const view = { width, height, greys: new Uint8Array(width * height), codes: new Uint8Array(width * height) };
    if (!(rows > 0 && columns > 0)) return view;
    const [source, mask] = await Promise.all([this.blocks.window(level, left, top, columns, rows), this.blocks.mask]);
    resample(view, Float64Array.from(lattice.flat()), across, { source: source ?? [], top, left, rows, columns, scale }, mask, layout);
    return source ? view : { ...view, missing: true, codes: view.codes.map((code) => code && MISSING) };
  }

  // A stretch that shows the sea in a box, seen `sidePx` wide, and leaves room below it for what is dark.
  async measureStretch([west, south, east, north], sidePx) {
    const side = Math.max(east - west, north - south), pixelM = side / 96;
    const size = [east - west, north - south].map((length) => Math.ceil(length / pixelM));
    const { greys, codes, missing } = await this.sample(west, north, pixelM, ...size, side / sidePx / this.layout.pixel_m);
    const sea = greys.filter((_, index) => SURFACES[codes[index]].sea).sort();
    // The sea is taken high among the greys, since a wide slick fills most of its box.
    const [darkest, middle, upper] = [0.003, 0.85, 0.97].map((share) => sea[Math.floor(share * sea.length)]);
    if (!sea.length) return { middle: 128, gain: 2, missing };
    return { middle, gain: (SEA_GREY - 10) / Math.max(middle - darkest, 2.5 * (upper - middle), 16) };
  }
}

// A colour for each code of the mask and each grey.
function palette({ middle, gain }, contrast = 1, brightness = 0) {
  const tints = SURFACES.map((surface) => surface.tint);
  const table = new Uint8ClampedArray(4 * 256 * tints.length);
  for (let value = 0; value < 256; value++) {
    const grey = Math.min(Math.max(SEA_GREY + brightness + (value - middle) * gain * contrast, 0), 255);
    tints.forEach((tint, code) => tint && table.set([...tint(grey), 255], 4 * (256 * code + value)));
  }
  return new Uint32Array(table.buffer);
}

function shade(canvas, { width, height, greys, codes }, colours) {
  const image = new ImageData(width, height), out = new Uint32Array(image.data.buffer);
  for (let index = 0; index < out.length; index++) out[index] = colours[256 * codes[index] + greys[index]];
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
}
