// Paints the photo on a canvas: its own pixels where the page holds them, and the preview elsewhere.
const element = (id) => document.getElementById(id);
const numbers = (text) => text.split(" ").map(Number);
const whole = { width: element("preview").width.baseVal.value, height: element("preview").height.baseVal.value };
const turn = new DOMMatrix(numbers(element("patches").dataset.turn));

async function load(address) {
  const image = new Image();
  await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: reject, src: address }));
  return image;
}

async function loadPatch(data) {
  const [left, top, right, bottom] = numbers(data.dataset.box);
  const [from, to] = [{ x: left, y: top }, { x: right, y: bottom }].map((corner) => turn.transformPoint(corner));
  const upright = new DOMRect(from.x, from.y, to.x - from.x, to.y - from.y);
  return { left, top, right, bottom, upright, image: await load(data.value) };
}

function watermark(context, density) {
  const tile = Object.assign(document.createElement("canvas"), { width: 170 * density, height: 110 * density });
  const pen = tile.getContext("2d");
  pen.fillStyle = "rgb(36 40 45 / 45%)";
  pen.fillRect(0, 0, tile.width, tile.height);
  Object.assign(pen, { fillStyle: "rgb(255 255 255 / 70%)", font: `${14 * density}px sans-serif` });
  pen.fillText("preview only", 45 * density, 60 * density);
  return context.createPattern(tile, "repeat");
}

const painter = Promise.all([
  load(element("preview").href.baseVal),
  // Where a browser lacks the memory for a patch, the preview stays, and is labelled as such.
  Promise.allSettled(Array.from(element("patches").children, loadPatch)).then((all) => all.flatMap((one) => one.value ?? [])),
]).then(([preview, patches]) =>
  // The photo's corner goes to x, y. Returns the share of what is in sight that is the photo's own pixels.
  function paint(canvas, scale, x, y, density = 1) {
    // A canvas kept in memory is drawn without the graphics card, which may convert JPEG colours its own way.
    const context = canvas.getContext("2d", { willReadFrequently: true });
    const inSight = (box) =>
      Math.max(0, Math.min(box.right, (canvas.width - x) / scale) - Math.max(box.left, -x / scale)) *
      Math.max(0, Math.min(box.bottom, (canvas.height - y) / scale) - Math.max(box.top, -y / scale));
    const exact = Number.isInteger(scale);
    const previewSuffices = !exact && scale * whole.width <= preview.width;
    const own = previewSuffices ? [] : patches.filter((patch) => inSight(patch.upright));
    const area = own.reduce((sum, patch) => sum + inSight(patch.upright), 0);
    const share = area / inSight(new DOMRect(0, 0, whole.width, whole.height));

    context.resetTransform();
    context.clearRect(0, 0, canvas.width, canvas.height);
    if (!exact || share < 1 - 1e-9) {
      const place = [x, y, whole.width * scale, whole.height * scale];
      context.imageSmoothingEnabled = true;
      context.drawImage(preview, ...place);
      if (exact) {
        context.fillStyle = watermark(context, density);
        context.fillRect(...place);
      }
    }
    context.imageSmoothingEnabled = !exact;
    context.setTransform(new DOMMatrix([scale, 0, 0, scale, x, y]).multiply(turn));
    for (const patch of own) context.drawImage(patch.image, patch.left, patch.top);
    return share > 1 - 1e-9 ? 1 : share;
  });

painter.then((paint) => {
  for (const canvas of document.querySelectorAll("[data-window]")) {
    const [left, top, right] = numbers(canvas.dataset.window);
    const scale = canvas.width / (right - left);
    paint(canvas, scale, -left * scale, -top * scale);
  }
});
