// Thousands of ties and points, written straight into pixels: far quicker than canvas paths.

class Raster {
  constructor(width, height) {
    Object.assign(this, { width, height, image: new ImageData(width, height) });
    this.bytes = this.image.data;
    this.words = new Uint32Array(this.bytes.buffer);
  }

  clear() {
    this.words.fill(0xffffffff);
  }

  // Darkens what it crosses, so ties add up where they run together. Draw ties first.
  line(x0, y0, x1, y1, strength) {
    const { width, height, words } = this, dx = x1 - x0, dy = y1 - y0;
    const ax = -x0 / dx, bx = (width - 1 - x0) / dx, ay = -y0 / dy, by = (height - 1 - y0) / dy;
    const from = Math.max(0, Math.min(ax, bx), Math.min(ay, by));
    const to = Math.min(1, Math.max(ax, bx), Math.max(ay, by));
    const stride = 1 / Math.max(Math.abs(dx), Math.abs(dy), 1), share = (strength * 256) | 0;
    for (let t = from; t < to; t += stride) {
      const at = ((y0 + dy * t) | 0) * width + ((x0 + dx * t) | 0), grey = words[at] & 255;
      words[at] = 0xff000000 | (0x010101 * (grey - (((grey - 150) * share) >> 8)));
    }
  }

  disc(x, y, radius, colour, opacity) {
    const { width, height, bytes } = this, edge = radius + 0.5;
    const left = Math.max(0, (x - edge) | 0), right = Math.min(width - 1, (x + edge) | 0);
    const top = Math.max(0, (y - edge) | 0), bottom = Math.min(height - 1, (y + edge) | 0);
    for (let row = top; row <= bottom; row++)
      for (let column = left; column <= right; column++) {
        const dx = column + 0.5 - x, dy = row + 0.5 - y;
        const cover = Math.min(edge - Math.sqrt(dx * dx + dy * dy), 1) * opacity;
        if (cover <= 0) continue;
        const at = 4 * (row * width + column);
        for (let c = 0; c < 3; c++) bytes[at + c] += (colour[c] - bytes[at + c]) * cover;
      }
  }
}

// Accounts counted into cells. A cell has their mean colour, and is the deeper the more there are.
class Density {
  constructor(width, height) {
    this.raster = new Raster(width, height);
    this.sums = new Float32Array(4 * width * height);
    this.spare = new Float32Array(this.sums.length);
    this.canvas = new OffscreenCanvas(width, height);
    this.context = this.canvas.getContext("2d", { willReadFrequently: true });
  }

  add(x, y, colour) {
    const { sums, raster } = this;
    if (x < 1 || y < 1 || x >= raster.width - 1 || y >= raster.height - 1) return;
    const at = 4 * ((y | 0) * raster.width + (x | 0));
    sums[at] += colour[0];
    sums[at + 1] += colour[1];
    sums[at + 2] += colour[2];
    sums[at + 3]++;
  }

  // Returns the picture and empties the cells. `usual` is the count that gives half the depth.
  develop(usual) {
    const { sums, spare, raster } = this, { bytes } = raster;
    for (const [from, to, gap] of [[sums, spare, 4], [spare, sums, 4 * raster.width]])
      for (let i = gap; i < from.length - gap; i++)
        to[i] = (from[i - gap] + 2 * from[i] + from[i + gap]) / 4;
    raster.clear();
    for (let at = 0; at < sums.length; at += 4) {
      const count = sums[at + 3], depth = count / (count + usual);
      if (!count) continue;
      for (let c = 0; c < 3; c++) bytes[at + c] = 255 + (sums[at + c] / count - 255) * depth;
    }
    sums.fill(0);
    this.context.putImageData(raster.image, 0, 0);
    return this.canvas;
  }
}
